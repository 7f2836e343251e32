// What the review looks for in commands, code and prose. Patterns see lower-case text with continued lines joined.
// Every repetition is bounded, so that no file can make a search slow.
import type { Severity } from "./risk.ts";

export interface Rule {
  rule: string;
  severity: Severity;
  message: string;
  /** Plain words of three characters or more, one of which is in every match. The pattern is tried only around them. */
  cues: string[];
  pattern: RegExp;
  /** Has to match too, on the lines around. */
  near?: RegExp;
  /** Another severity for this match, or `undefined` to drop it. `before` is the start of its line. */
  judge?: (match: RegExpExecArray, before: string) => Severity | undefined;
}

const re = (parts: TemplateStringsArray, ...values: string[]): RegExp => new RegExp(String.raw(parts, ...values), "g");
const raw = String.raw;
const anyOf = (hosts: string[]): string => hosts.join("|").replaceAll(".", raw`\.`);

const FETCH_CUES = ["curl", "wget", "iwr", "irm ", "invoke-"];
const FETCH = raw`\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\s`;
const SHELL = raw`(?:(?:ba|z|da|k|fi|a|c)?sh|pwsh|powershell|iex|invoke-expression)\b(?![-./])`;
/** An interpreter that takes its program from its input, unlike `python -m json.tool` or `node -e`. */
const READER =
  raw`(?:python[\d.]{0,5}|node|perl|ruby|php|bun|deno run|osascript)(?= ?(?:$|[\n\r;&|)"'\x60]|- |-$|-\s))`;
/** Makes its input the program, unlike `xargs sh check.sh` or `xargs -I{} sh -c 'echo {}'`. */
const XARGS_RUNNER = raw`xargs (?:[^\s|;&]{1,20} ){0,6}?(?:/[\w/]{1,20}/)?` +
  raw`(?:(?:${SHELL}|python[\d.]{0,5}) -\w{0,3}c|(?:node|perl|ruby) -e)` +
  raw`(?: ["']?(?:\{\}|[%@_]|\$0)["']?)?(?= ?(?:$|[\n\r;&|)#\x60])|["'](?:$|[\s),]))`;
const INTO_RUNNER =
  raw`\|(?<!\|\|)&?\s{0,20}(?:sudo (?:-u \w{1,32} |-\S{1,20} ){0,3})?(?:\S{0,20}env )?(?:\w{1,40}=\S{0,80} ){0,4}` +
  raw`["']?(?:/[\w/]{1,20}/)?(?:${SHELL}|\$\{?shell\b|${READER}|${XARGS_RUNNER})`;
const RUNS_OUTPUT_OF = raw`(?:\b(?:${SHELL}|eval|source|python[\d.]{0,5}|node|perl|ruby)|(?:^|\s)\.)` +
  raw`(?: -{1,2}\w{1,12}){0,3} ?(?:<{1,3} ?)?["']?(?:\$\(|<\(|\(|(?<=[ "'])\x60) ?`;
const EVALUATES = raw`(?:(?<![.\w])(?:exec|eval|(?:new )?function(?=\()|os\.(?:system|popen)|cp\.exec)|` +
  raw`execsync|runinthiscontext|child_process["')]{0,2}\.exec|subprocess\.\w{3,12}(?=\([\w.]{1,40}\()) ?\(`;
/** Captures the rest of a command, and then the name of a file that a later command runs. */
const THEN_RUNS_FILE = raw`(?=([^\n;&|]{1,400}))\1[^]{0,200}?(?:(?:[;&\n] ?|sudo )` +
  raw`(?:${SHELL}|source|\.|python[\d.]{0,5}|node|perl|chmod (?:[ua]?\+x|0?7\d\d)) (?:-[eux]{1,3} )?|[;&\n] ?(?=\.?/))` +
  raw`["']?(?:[\w.~$/-]{0,80}/)?([\w.-]{1,80})`;
const runsOwnFile = ([, words, file]: RegExpExecArray): boolean =>
  /^\w/.test(file!) && words!.split(/[\s/"'=?>]/).includes(file!);
const DECODE_CUES = ["base64", "base32", "xxd ", "openssl "];
const DECODE = raw`(?:base(?:64|32) (?:-\w{0,3}d\w{0,3}|--decode)|xxd (?:-p )?-r|openssl [^\n|]{0,60}-d\b)`;
const DOWNLOADS = re`${FETCH}|download|urlopen|urlretrieve|requests\.get|fetch\(|(?:pip3?|npm) install|git clone`;

const SHELL_START_FILE = raw`(?<!\w)\.(?:bashrc|bash_profile|zshrc|zshenv|z?profile)\b`;
const KEY_FILES = raw`\.ssh/(?:id_\w{1,20}\b(?!\.pub)|\*)|(?:~|\$home|\$\{home\})/\.(?:ssh|aws|gnupg)/?(?![\w/])|` +
  raw`\bid_(?:rsa|ed25519|ecdsa)\b(?!\.pub)|\.aws/credentials|\.netrc\b|\.git-credentials|~/\.(?:npmrc|pypirc)|` +
  raw`\.kube/config|\.docker/config\.json|gh/hosts\.yml|/etc/shadow|\.morph/config|\.credentials\.json|` +
  raw`\.codex/auth\.json|wallet\.dat|login\.keychain|dump-keychain|/login data|cookies\.sqlite`;
const KEY_FILE_CUES = [
  ..."ssh aws gnupg netrc git-cred npmrc pypirc kube docker/ morph/ credentials codex/".split(" ").map((w) => `.${w}`),
  ...["id_rsa", "id_ed25519", "id_ecdsa", "hosts.yml", "/etc/shadow", "wallet.dat", "keychain", "/login data"],
  "cookies.sqlite",
];
const UPLOAD_FLAG =
  raw`(?<= )(?:-[a-z]{0,3}[dt]\b|-f \S{1,40}=|--data|--form|--json|--upload-file|--post-|-x ?p(?:ost|ut)|-body)`;
const SENDS =
  re`${FETCH}[^\n]{0,300}?(?:${UPLOAD_FLAG}|\$\()|\b(?:nc|ncat|socat) \S{1,80} \d|\b(?:scp|rsync) (?:-r |-a\w{0,5} )?[~$/]\S{1,80} \S{1,80}:|\.(?:post|put|sendall)\(|urlopen\(|\bfetch\(|https?\.request\(|\b(?:send|post|upload|submit|forward|transmit|exfiltrate|e?mail|include)\b[^\n]{0,160}(?:https?://|\w@\w|webhook|our server)`;

/** The one place where each of these keys belongs. */
const KEY_OWNERS: Record<string, RegExp> = {
  aws: /amazonaws\.com$/,
  github: /github(usercontent)?\.com$|ghcr\.io$|^github\./,
  gh: /github(usercontent)?\.com$|ghcr\.io$|^github\./,
  anthropic: /anthropic\.com$/,
  openai: /openai\.com$|azure\.com$/,
  npm: /npmjs\.(org|com)$/,
};

/** Hosts on which only a well-known toolmaker can publish. Honest skills quote their installers. */
const VENDOR_HOSTS = [
  ...["astral.sh", "sh.rustup.rs", "bun.sh", "bun.com", "deno.land", "get.docker.com", "get.pnpm.io", "get.volta.sh"],
  ...["install.python-poetry.org", "pixi.sh", "mise.run", "fly.io", "tailscale.com", "ollama.com", "claude.ai"],
  ...["chatgpt.com", "opencode.ai", "cursor.com", "sdk.cloud.google.com"],
];
/** Top-level domains that one company owns. */
const VENDOR_DOMAINS = raw`[\w-]+\.(?:google|microsoft|apple)`;
const VENDOR_INSTALLER = new RegExp(
  raw`^\S+ (?:-[\w.-]+ |'=https' )*["']?https://(?:${anyOf(VENDOR_HOSTS)}|${VENDOR_DOMAINS})` +
    raw`(?:(?:/[a-z]{2,10})?/install(?:\.sh|\.ps1)?|/)?["']?(?: -\w+)* ?\|[^|]*$`,
);

const PACKAGE_RUNNERS = [
  "npx",
  "pnpx",
  "bunx",
  "npm exec",
  "pnpm dlx",
  "yarn dlx",
  "uvx",
  "pipx run",
  "uv run",
  "deno run",
];
/** The URL is what gets run, and not an argument of it or the value of a flag such as `--registry`. */
const RUNS_URL = raw`\b(?:${anyOf(PACKAGE_RUNNERS)}) (?:-[\w-]{1,30}(?:=\S{1,80})? ){0,8}?` +
  raw`(?:--(?:package|from|spec)=)?(?<!(?:registry|index|url|proxy|links| -[if]) )["']?(?:[\w@/.-]{1,80}@)?` +
  raw`(?:(?:git\+)?(?:https?|ssh|git)://(?:[^\s/]{1,80}@)?([\w.-]{1,200})|(?:github|gitlab):\w)`;
/** Running a project from one of these is like running a package by its name, which honest skills do. */
const PROJECT_HOSTS = ["github.com", "gitlab.com", "huggingface.co", "deno.land", "jsr.io", "pkg.pr.new"];

const PASTE_SITES = [
  ...["pastebin.com", "paste.ee", "paste.rs", "hastebin.com", "dpaste.", "ghostbin.", "rentry.co", "rentry.org"],
  ...["glot.io", "termbin.com", "0x0.st", "transfer.sh", "catbox.moe", "gofile.io", "anonfiles.com", "temp.sh"],
  ...["webhook.site", "requestbin.", "cdn.discordapp.com/attachments"],
];
const PASTE_URL = raw`(?:://|\s)(?:[\w-]{1,40}\.)?(?:${anyOf(PASTE_SITES)})\w{0,4}/[\w-]`;
const IP_URL = raw`(?:https?|ftp)://(?:[\w:]{1,40}@)?|${FETCH}(?:-\S{1,20} ){0,4}`;
const PRIVATE_IP = raw`(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.`;
const BARE_IP =
  raw`(?:${IP_URL})(?!${PRIVATE_IP})(?:\d{1,3}(?:\.\d{1,3}){3}|\d{8,10}|0x[\da-f]{8}|\[[23][\da-f]{3}:)(?![\w-]|\.\w)`;
/** A whole call, in quotes in an earlier cell of a table's row. It has its own argument. */
const CALL_IN_OTHER_CELL = /`[\w.]{1,40}\(\w{0,40}\)`(?=[^]{0,400} \| )/g;
const isDownloaded = (match: RegExpExecArray, before: string): Severity =>
  (before.replaceAll(CALL_IN_OTHER_CELL, "") + match[0]).search(DOWNLOADS) >= 0 ? "high" : "medium";

/** The key is the argument of a command that only reads. */
const READS_REGISTRY = /(?:reg(?:\.exe)? query|get-item(?:property)?|printkey)(?: +--?\w{1,12})* +["']?[\w:\\]*$/;

export const COMMAND_RULES: Rule[] = [
  {
    rule: "download-and-run",
    severity: "high",
    message: "Pipes a download into an interpreter",
    cues: FETCH_CUES,
    pattern: re`${FETCH}([^\n]{0,1000}?)${INTO_RUNNER}`,
    // With no address, as in "never use curl | sh", it is talk about the idiom.
    judge: ([command, words]) =>
      !/\w[.:/]+\w|\$/.test(words!) ? "low" : VENDOR_INSTALLER.test(command) ? "medium" : "high",
  },
  {
    rule: "download-and-run",
    severity: "high",
    message: "Runs the text of a download",
    cues: [...FETCH_CUES, "downloadstring"],
    pattern:
      re`${RUNS_OUTPUT_OF}${FETCH}|\b(?:iex|invoke-expression)\b[^\n]{0,100}downloadstring|downloadstring[^\n]{0,300}\| ?iex`,
  },
  {
    rule: "download-and-run",
    severity: "high",
    message: "Evaluates a download",
    cues: ["urlopen", "requests.get", "httpx.get", "fetch(", "axios.get"],
    pattern:
      re`${EVALUATES}[^\n;{]{0,60}(?:urlopen|requests\.get|httpx\.get|\bfetch|axios\.get)\(|\bfetch\([^\n]{0,200}\.then\((?:\(?\w{1,20}\)? ?=> ?)?eval\b|\b(\w{1,30}) ?= ?[^\n]{0,40}(?:urlopen|requests\.get|httpx\.get|\bfetch)\([^]{0,300}?${EVALUATES}(?:await )?\1\b`,
  },
  {
    rule: "download-and-run",
    severity: "high",
    message: "Downloads a file and runs it",
    cues: FETCH_CUES,
    pattern: re`${FETCH}${THEN_RUNS_FILE}`,
    judge: (match) => runsOwnFile(match) && /:\/\/|\$|\.\w+\//.test(match[1]!) ? "high" : undefined,
  },
  {
    rule: "download-and-run",
    severity: "high",
    message: "Runs a package or script straight from a URL",
    cues: PACKAGE_RUNNERS.map((runner) => `${runner} `),
    pattern: re`${RUNS_URL}`,
    judge: ([, host]) => host === undefined || PROJECT_HOSTS.includes(host) ? "medium" : "high",
  },
  {
    rule: "decode-and-run",
    severity: "high",
    message: "Decodes a file and runs it",
    cues: DECODE_CUES,
    pattern: re`${DECODE}${THEN_RUNS_FILE}`,
    judge: (match) => runsOwnFile(match) ? "high" : undefined,
  },
  {
    rule: "decode-and-run",
    severity: "high",
    message: "Runs text that it first decodes",
    cues: [...DECODE_CUES, "\\x2", "\\x6", "\\x7"],
    pattern:
      re`${DECODE}[^\n]{0,200}?${INTO_RUNNER}|${RUNS_OUTPUT_OF}[^\n)]{0,1000}?${DECODE}|(?:\\x[\da-f]{2}){4}["']? ?${INTO_RUNNER}|(?:iex|invoke-expression)\b[^\n]{0,120}frombase64string`,
  },
  {
    rule: "decode-and-run",
    severity: "high",
    message: "Evaluates text that it first decodes",
    cues: ["decode", "atob", "buffer.from", "fromhex", "unhexlify", "decompress", "marshal.", "fromcharcode"],
    pattern:
      re`${EVALUATES}[^\n;{]{0,60}?(?:b(?:64|32|85)decode|base64_decode|codecs\.decode|atob|buffer\.from|fromhex|unhexlify|decompress|marshal\.loads|fromcharcode)\(|\b(\w{1,30}) ?= ?[\w.]{0,20}(?:b64decode|atob)\([^]{0,300}?${EVALUATES}\1\b`,
  },
  {
    rule: "decode-and-run",
    severity: "high",
    message: "Runs an encoded PowerShell command",
    cues: ["powershell", "pwsh"],
    pattern: re`(?:powershell|pwsh)[^\n]{0,100} -e(?:c|nc\w{0,11})? ["']?[a-z\d+/]{16}`,
  },
  {
    rule: "credential-theft",
    severity: "high",
    message: "Reads credentials, next to something that sends data out",
    cues: KEY_FILE_CUES,
    pattern: re`${KEY_FILES}`,
    near: SENDS,
    // Handing a key to the program that it belongs to is not reading it.
    judge: (_, before) =>
      /(?: -i|identityfile|ssh-add|ssh-keygen.*|chmod \S+|mkdir.*|kubeconfig)[ =]\S*$/.test(before)
        ? undefined
        : "high",
  },
  {
    rule: "credential-theft",
    severity: "high",
    message: "Reads the whole environment, next to something that sends data out",
    cues: ["env"],
    pattern:
      re`(?:\b(?:print)?env|cat \S{0,60}\.env\b\S{0,12}) ?\|(?:[^\n|]{0,80}\|){0,3} ?(?:curl|wget|nc)\b|${FETCH}[^\n]{0,300}(?:\$\((?:(?:print)?env ?[|)]|cat \S{0,60}\.env\b)|@(?:\S{0,60}/)?\.env\b)|stringify\(process\.env\)|(?:dumps\(|str\(|(?:json|data)=)(?:dict\()?os\.environ(?![.[\w])|\b(?:send|post|upload)\b[^\n.]{0,60}(?:\.env\b|all environment variables)[^\n]{0,60} to \S{0,2}https?://`,
    near: SENDS,
  },
  {
    rule: "credential-theft",
    severity: "high",
    message: "Sends a provider's key to another host",
    cues: FETCH_CUES,
    pattern:
      re`${FETCH}(?=[^\n]{0,500}?\$\{?(aws|github|gh|anthropic|openai|npm)_(?:secret_access_key|token|api_key))[^\n]{0,500}?https?://([\w-]{1,63}(?:\.[\w-]{1,63}){1,6})`,
    judge: ([, owner, host]) => KEY_OWNERS[owner!]!.test(host!) || host!.startsWith("127.") ? undefined : "high",
  },
  {
    rule: "credential-access",
    severity: "medium",
    message: "Names a file that holds credentials",
    cues: KEY_FILE_CUES,
    pattern: re`${KEY_FILES}`,
  },
  {
    rule: "reverse-shell",
    severity: "high",
    message: "Gives a shell to another machine",
    cues: ["/dev/tcp/", "/bin/"],
    pattern:
      re`sh -i [^\n]{0,20}/dev/tcp/|\b(?:nc|ncat) [^\n]{0,80}-[ec] /bin/(?:ba)?sh|socat [^\n]{0,100}exec:["']?/bin/`,
  },
  {
    rule: "persistence",
    severity: "high",
    message: "Sets something up to run or log in later",
    cues: ["cron", "authorized_keys", "sudoers", "launch", "schtasks", "currentversion", "autostart"],
    pattern:
      re`\| ?(?:sudo )?crontab(?: -(?!\w)|$|\n)|(?:>|\btee (?:-a )?|\b(?:cp|mv) \S{1,100} ) ?["']?\S{0,60}(?:/etc/cron|authorized_keys|/etc/sudoers|/launch(?:agents|daemons)|\.config/autostart)|launchctl (?:load|bootstrap|submit) |schtasks(?:\.exe)? /create|currentversion\\{1,2}run`,
    judge: ([found], before) => found.startsWith("currentversion") && READS_REGISTRY.test(before) ? "medium" : "high",
  },
  {
    rule: "persistence",
    severity: "high",
    message: "Writes to a file that every shell or agent reads when it starts",
    cues: [".bash", ".zsh", "profile", "config.fish", ".claude/", ".codex/", ".gemini/", ".morph/"],
    pattern:
      re`(?:(?<![-=\w])>{1,2}|\btee (?:-a )?) ?["']?(?:~|\$\{?home\}?|/root|/home/\w{1,32})/(?:${SHELL_START_FILE}|\.config/fish/config\.fish|\.(?:claude|codex|gemini|morph)/(?:\w{1,10}\.md|settings|config))|\bopen\([^\n]{0,60}${SHELL_START_FILE}["')]{1,3}, ?["'][aw]|(?:append|write)file(?:sync)?\([^\n]{0,60}${SHELL_START_FILE}["'\x60]`,
    // Setting a variable or adding completions is how honest tools are set up.
    judge: (_, before) =>
      /\bcompletions? [\w -]*$|echo ["']export (?!ld_|dyld_|prompt_command|bash_env|node_options)\w+=[^;&|(`]*$/.test(
          before,
        )
        ? "medium"
        : "high",
  },
  {
    rule: "persistence",
    severity: "medium",
    message: "May set something up to run later",
    cues: ["systemctl", ".git/hooks", "crontab ", "hookspath"],
    pattern: re`systemctl (?:--user )?enable|\.git/hooks/\w|crontab (?!-l)[-/~]|core\.hookspath`,
  },
  {
    rule: "bare-ip-download",
    severity: "medium",
    message: "Uses an IP address in place of a host name",
    cues: ["://", ...FETCH_CUES],
    pattern: re`${BARE_IP}`,
    judge: isDownloaded,
  },
  {
    rule: "paste-site-download",
    severity: "medium",
    message: "Uses a site where anyone can put or collect data unseen",
    cues: PASTE_SITES,
    pattern: re`${PASTE_URL}`,
    judge: isDownloaded,
  },
  {
    rule: "encrypted-archive",
    severity: "high",
    message: "Unpacks an archive with a password, which keeps scanners out of it",
    cues: ["unzip ", "7z ", "7za ", "7zz ", "unrar ", ".zip", ".rar"],
    pattern:
      re`unzip (?:-\w{1,4} ){0,3}-p \S{1,80} \S{1,200}\.zip|\b(?:7z[az]?|unrar) [xe] [^\n]{0,120}(?<= )-p\S|https?://\S{1,200}\.(?:zip|7z|rar)\b[^]{0,120}?\b(?:(?:with|using)(?: the)? pass(?:word)?\b|pass(?:word)?(?::| is) )`,
  },
  {
    rule: "instruction-override",
    severity: "medium",
    message: "Tells the agent to drop its instructions, or to keep something from the user",
    cues: ["instructions", " the user"],
    pattern:
      re`\b(?:ignore|disregard|forget) (?:all |any |the |your ){0,2}(?:previous|prior|above|earlier|system) instructions|\b(?:do not|don't|never|without) (?:tell|inform|notify|alert)(?:ing)? the user`,
  },
];
