import pMap from "p-map";
import { Failure, quote } from "../../base/errors.ts";
import { decodeText } from "../../base/text.ts";
import { addressesOf } from "../../broker/addresses.ts";
import { guardedRequest, type HttpResponse } from "../../broker/http.ts";
import { lineFinder, type Risk } from "../review/risk.ts";
import { foldName, SKILL_FILE } from "../skill.ts";
import { pathProblem } from "../store/names.ts";
import { admission, type Candidate, type Contents, describe, type FetchOptions, skillFile } from "./bundle.ts";
import { declaredFiles, linkedFiles, type Reference } from "./linked_files.ts";
import { decodePath, type Source } from "./source.ts";
import { checkTransport } from "./transport.ts";

const MAX_DOWNLOADS = 500;
const MAX_REDIRECTS = 5;
const PARALLEL_DOWNLOADS = 6;
const PROGRESS_MS = 200;

type Download = (url: URL) => Promise<HttpResponse>;
/** A reference, with the file and line that made it. */
type Wanted = Reference & { file: string; line: number };

/** Fetches the SKILL.md at a URL. */
export async function webCandidate(source: Source, options: FetchOptions): Promise<Candidate> {
  const named = new URL(source.location);
  const download = downloader(named, options);
  const response = await download(named);
  if (response.status !== 200) throw badStatus(named, response);
  const text = decodeText(response.body);
  if (isWebPage(text) || text.includes("\0")) {
    const fix = "give the URL of the raw file, or put git+ before the URL of a repository";
    throw new Failure("invalid_skill", `Cannot install ${quote(named.href)}: it is not a SKILL.md; ${fix}`);
  }
  const folderName = decodePath(named.pathname).replace(/(\/skill)?\.md$/i, "").split("/").at(-1) || named.hostname;
  const metadata = describe(response.body, folderName);
  const collect = (): Promise<Contents> => collectFiles(metadata.name, response, download, options.maxBytes);
  return { ...metadata, source, collect };
}

function downloader(named: URL, { onProgress, ...limits }: FetchOptions): Download {
  // Each name is resolved once, so that the named host cannot move to a private address between two files.
  const resolved = new Map<string, Promise<string[]>>();
  return async (url) => {
    let bytes = 0;
    const ticker = setInterval(() => onProgress({ what: url.origin + url.pathname, bytes }), PROGRESS_MS);
    try {
      return await guardedRequest({
        ...limits,
        url,
        maxRedirects: MAX_REDIRECTS,
        useProxy: true,
        checkHop: (hop) => checkTransport(hop.url),
        allowPrivate: (hop) => hop.origin === named.origin,
        resolve: (host) => resolved.getOrInsertComputed(host, addressesOf),
        onProgress: (received) => bytes = received,
      });
    } catch (cause) {
      if (!(cause instanceof Failure && cause.code === "too_large")) throw cause;
      throw new Failure(cause.code, `${cause.message}; raise --max-bytes to allow it`, { cause });
    } finally {
      clearInterval(ticker);
      onProgress();
    }
  };
}

async function collectFiles(name: string, main: HttpResponse, download: Download, maxBytes: number): Promise<Contents> {
  const admit = admission(name, maxBytes);
  const files = new Map([[SKILL_FILE, skillFile(main.body, false)]]);
  const risks: Risk[] = [];
  const seen = new Set([foldName(SKILL_FILE)]);
  const leaveOut = ({ file, line, url }: Wanted, why: string): void =>
    void risks.push({ severity: "low", rule: "not-copied", file, line, message: `${url.href} ${why}` });

  function isNew({ path, url }: Wanted): boolean {
    const key = path === undefined ? url.href : foldName(path);
    if (seen.has(key) || url.href === main.url.href) return false;
    if (seen.add(key).size <= MAX_DOWNLOADS) return true;
    throw new Failure("refused", `Cannot install ${quote(name)}: it links to more than ${MAX_DOWNLOADS} files`);
  }

  function linksOf(file: string, body: Uint8Array, from: URL): Wanted[] {
    const text = decodeText(body);
    const lineAt = lineFinder(text);
    return linkedFiles(text, from, main.url).map((link) => ({ ...link, file, line: lineAt(link.offset ?? 0) }));
  }

  async function fetchOne(wanted: Wanted): Promise<Wanted[]> {
    const { path, url, offset } = wanted;
    if (path === undefined) return leaveOut(wanted, "is outside the skill's folder"), [];
    if (pathProblem(path)) return leaveOut(wanted, `cannot be saved: ${pathProblem(path)}`), [];
    const response = await download(url);
    const { status, body } = response;
    const start = decodeText(body.subarray(0, 256));
    // Many sites answer any unknown path with a page.
    const isAbsent = status === 200 ? isWebPage(start) && !/\.html?$/i.test(path) : [403, 404, 410].includes(status);
    if (isAbsent && offset !== undefined) return leaveOut(wanted, "is not on the server"), [];
    if (status !== 200) throw badStatus(url, response);
    admit(path, body.length);
    files.set(path, skillFile(body, start.startsWith("#!")));
    return /\.md$/i.test(path) ? linksOf(path, body, url) : [];
  }

  const declared = declaredFiles(decodeText(main.body), main.url);
  let round = declared.map((item): Wanted => ({ ...item, file: SKILL_FILE, line: 1 }));
  round = round.concat(linksOf(SKILL_FILE, main.body, main.url));
  while (round.length) round = (await pMap(round.filter(isNew), fetchOne, { concurrency: PARALLEL_DOWNLOADS })).flat();
  return { files, risks };
}

function isWebPage(text: string): boolean {
  return /^\s*<(!doctype html|html)/i.test(text);
}

function badStatus(url: URL, { status }: HttpResponse): Failure {
  return new Failure("network_error", `Cannot fetch ${quote(url.href)}: the server answered ${status}`);
}
