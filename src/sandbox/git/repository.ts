import { cp, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { flush, packet } from "./packets.ts";
import { git } from "./run.ts";

/** A bare repository on disk. */
export class Repository {
  readonly directory: string;

  private constructor(directory: string) {
    this.directory = directory;
  }

  static async create(directory: string): Promise<Repository> {
    await git(["init", "--quiet", "--bare", "--template=", "--initial-branch=main", directory]);
    return new Repository(directory);
  }

  /** A repository whose `main` has one commit, the same in every sandbox. */
  static async withReadme(directory: string, readme: string): Promise<Repository> {
    const repository = await Repository.create(directory);
    const data = (content: string) => `data ${Buffer.byteLength(content)}\n${content}`;
    const commit = [
      "commit refs/heads/main",
      "committer Sandbox <sandbox@acme.example> 1767225600 +0000",
      data("Initial commit\n"),
      "M 100644 inline README.md",
      data(readme),
    ];
    await repository.git(["fast-import", "--quiet"], commit.join("\n"));
    return repository;
  }

  async copy(directory: string): Promise<Repository> {
    await cp(this.directory, directory, { recursive: true });
    return new Repository(directory);
  }

  /** Refuses every push to a branch. Of git's hooks, only proc-receive can word the reason itself. */
  async lock(branch: string, { lines, reason }: { lines: string[]; reason: string }): Promise<void> {
    const reference = `refs/heads/${branch}`;
    const hooks = join(this.directory, "hooks");
    await mkdir(hooks, { recursive: true });
    await writeFile(join(hooks, "message"), lines.map((line) => `${line}\n`).join(""));
    await writeFile(join(hooks, "report"), packet("version=1") + flush + packet(`ng ${reference} ${reason}`) + flush);
    const script = "#!/bin/sh\ncat hooks/message >&2; cat hooks/report; cat >/dev/null\n";
    await writeFile(join(hooks, "proc-receive"), script, { mode: 0o700 });
    await this.git(["config", "receive.procReceiveRefs", reference]);
  }

  git(args: string[], input?: string | Buffer): Promise<Buffer> {
    return git(["--git-dir", this.directory, ...args], input);
  }

  async branches(): Promise<{ name: string; sha: string }[]> {
    const listing = await this.git(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"]);
    return [...listing.toString().matchAll(/^(\w+) (.+)$/gm)].map(([, sha = "", name = ""]) => ({ name, sha }));
  }

  /** Every regular file of a commit, with its text where the path is `wanted` and empty elsewhere. */
  async files(commit: string, wanted: RegExp): Promise<Map<string, string>> {
    const tree = (await this.git(["ls-tree", "-r", "-z", commit])).toString();
    const entries = tree.split("\0").flatMap((line) => {
      const [, sha, path] = /^100\d+ blob (\w+)\t(.+)$/s.exec(line) ?? [];
      return sha && path ? [{ sha, path }] : [];
    });
    const files = new Map(entries.map(({ path }) => [path, ""]));
    const read = entries.filter(({ path }) => wanted.test(path));
    const blobs = await this.git(["cat-file", "--batch=%(objectsize)"], read.map(({ sha }) => `${sha}\n`).join(""));
    let offset = 0;
    for (const { path } of read) {
      const start = blobs.indexOf("\n", offset) + 1;
      const end = start + Number(blobs.toString("ascii", offset, start));
      files.set(path, blobs.toString("utf8", start, end));
      offset = end + 1;
    }
    return files;
  }
}
