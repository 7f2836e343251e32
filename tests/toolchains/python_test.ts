import { publishToPypi } from "./registries.ts";
import { asUser, SECRET, toolchainTest, toolFolder } from "./support.ts";

const imports = (python, name) => `${python} -c 'import ${name}; assert ${name}.NAME == "${name}"'`;
const indexOf = (world) => `${world.registry.replace("//", `//user:${SECRET}@`)}/pypi/`;

/** A Python that is on no PATH: its own program, with the modules of the one that the tests have. */
const installPython = (folder) =>
  `from=${
    toolFolder("conda")
  }/..; name=$(basename $(readlink -f $from/bin/python3)); mkdir -p ${folder}/bin ${folder}/lib
  cp $from/bin/$name ${folder}/bin; ln -s $name ${folder}/bin/python3; ln -s $from/lib/*.so* ${folder}/lib
  mkdir ${folder}/lib/$name; ln -s $from/lib/$name/* ${folder}/lib/$name`;

toolchainTest("pip", {
  tools: ["conda"],
  async prepare(world) {
    publishToPypi(world);
    const settings = `[global]\nindex-url = ${indexOf(world)}\ndisable-pip-version-check = true\nretries = 0\n`;
    world.write("../.config/pip/pip.conf", settings);
    world.write("../pythons/notes", SECRET);
    world.write("requirements.txt", "cached\n");
    world.env.PIP_NO_COMPILE = "1";
    await asUser(world, `${installPython("~/pythons/one")}; ~/pythons/one/bin/python3 -m venv --without-pip .venv`);
    await asUser(world, "pip --python .venv install cached; mkdir -p ~/.cache/pip");
  },
  commands: {
    "run the project's own Python": imports(".venv/bin/python", "cached"),
    "add from the user's index": `pip --python .venv install fresh; ${imports(".venv/bin/python", "fresh")}`,
  },
  layered: { "find the cache at its usual path": '[ "$(pip cache dir)" = ~/.cache/pip ]' },
  refused: { "read beside that Python": "cat ~/pythons/notes" },
  afterwards: imports(".venv/bin/python", "fresh"),
});

toolchainTest("uv, on a Python that it manages", {
  tools: ["conda"],
  async prepare(world) {
    publishToPypi(world);
    const index = `[[index]]\nurl = "${indexOf(world)}"\ndefault = true\n`;
    world.write("../.config/uv/uv.toml", `python-preference = "only-managed"\npython-downloads = "never"\n${index}`);
    world.write("../.local/share/uv/credentials/credentials.toml", SECRET);
    world.write("pyproject.toml", '[project]\nname = "project"\nversion = "1.0"\nrequires-python = ">=3.15"\n');
    const managed = "~/.local/share/uv/python/cpython-3.15.1-linux-$(uname -m)-gnu";
    await asUser(world, `${installPython(managed)}; uv add cached; touch .venv/kept; grep share/uv .venv/pyvenv.cfg`);
  },
  commands: {
    "run, and keep the environment": `${imports("uv run python", "cached")}; [ -e .venv/kept ]`,
    "add from the user's index": `uv add fresh; ${imports("uv run python", "fresh")}`,
  },
  layered: {
    "install from the cache": `uv sync --offline --reinstall-package cached`,
    "edit a package": "echo '# edited' >> $(echo .venv/lib/*/site-packages/cached.py)",
    "make another environment": "uv venv --offline second; uv pip install --offline --python second cached",
  },
  afterwards: `${imports("uv run --offline python", "fresh")}; [ -e .venv/kept ]`,
});
