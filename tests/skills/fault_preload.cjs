// Kills the process, or fails the call, at the FAULT_AT-th write or rename of a run.
const fs = require("node:fs");
const process = require("node:process");

let calls = 0;
for (const name of ["writeFileSync", "renameSync"]) {
  const original = fs[name];
  fs[name] = (...args) => {
    if (++calls !== Number(process.env.FAULT_AT)) return original(...args);
    if (process.env.FAULT === "kill") process.kill(process.pid, "SIGKILL");
    throw Object.assign(new Error("no space left on device"), { code: "ENOSPC", syscall: name });
  };
}
