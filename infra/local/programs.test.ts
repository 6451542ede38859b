import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { until } from '../../test/support/until.ts';
import { findPrograms } from './programs.ts';

let root: string;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'towpath programs '));
});
afterEach(() => rmSync(root, { recursive: true }));

function script(directory: string, name: string, body = '') {
  mkdirSync(join(root, directory), { recursive: true });
  writeFileSync(join(root, directory, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  return join(root, directory, name);
}

/** Records its arguments and, like conda, refuses a prefix that exists. `$5` is the prefix. */
const installer = (name: string, ending = '') =>
  script(
    'path',
    name,
    `echo "${name} $*" >> "${root}/calls"; mkdir "$5" "$5/bin" || exit; touch "$5/bin/etcd"; ${ending}`,
  );

const calls = () => readFileSync(join(root, 'calls'), 'utf8').trim().split('\n');

const find = (names, env = {}, options = {}) =>
  findPrograms(names, {
    env: { PATH: join(root, 'path'), TOWPATH_CACHE: join(root, 'cache'), ...env },
    report: () => {},
    ...options,
  });

describe('programs that are on the machine', () => {
  it('come from TOWPATH_BIN first and from PATH otherwise', async () => {
    script('path', 'etcd');
    const expected = { etcd: script('own', 'etcd'), kubectl: script('path', 'kubectl') };
    expect(await find(['etcd', 'kubectl'], { TOWPATH_BIN: join(root, 'own') })).toEqual(expected);
  });

  it('count a node only if it is version 24 and runs', async () => {
    script('old', 'node', 'echo v20.24.0');
    script('shim', 'node', 'exit 1');
    const node = script('new', 'node', 'echo v24.1.0');
    const PATH = ['old', 'shim', 'new'].map((name) => join(root, name)).join(':');
    expect(await find(['node'], { PATH })).toEqual({ node });
  });

  it('are not looked for in a TOWPATH_BIN that is mistyped', async () => {
    script('path', 'etcd');
    await expect(find(['etcd'], { TOWPATH_BIN: join(root, 'typo') })).rejects.toThrow(
      /TOWPATH_BIN names .*typo/,
    );
  });
});

describe('programs that are missing', () => {
  it('are all named in one message when there is no installer', async () => {
    script('path', 'node', 'echo v20.19.0');
    script('path', 'kubectl');
    await expect(find(['etcd', 'kubectl', 'node'])).rejects.toThrow(
      /machine: etcd 3\.4\.16, node 24[\d.]+\.\nInstall micromamba, mamba or conda[^]*TOWPATH_BIN/,
    );
  });

  it.each(['micromamba', 'mamba', 'conda'])(
    'are installed by %s, pinned, from conda-forge alone',
    async (name) => {
      installer(name);
      const reports: string[] = [];
      const { etcd } = await find(['etcd'], {}, { report: (line) => reports.push(line) });
      expect(existsSync(etcd)).toBe(true);
      expect(calls()).toEqual([
        expect.stringMatching(/--override-channels --channel conda-forge etcd=3\.4\.16$/),
      ]);
      expect(reports).toEqual([expect.stringContaining('Installing etcd 3.4.16')]);
    },
  );

  it("are installed by the prefix's own pip if they come from PyPI", async () => {
    const pip = script('staged', 'pip', `echo "pip $*" >> "${root}/calls"`);
    installer('micromamba', `cp "${pip}" "$5/bin"`);
    await find(['cfn-lint']);
    expect(calls()).toEqual([
      expect.stringMatching(/--channel conda-forge python=3\.13 pip$/),
      'pip install cfn-lint==1.51.0',
    ]);
  });

  it('are installed once, however many ask at once, and then need no installer', async () => {
    const path = installer('micromamba');
    const names = ['kube-apiserver', 'kube-controller-manager'];
    const [first, second] = await Promise.all([find(names), find(names)]);
    rmSync(path);
    expect([second, await find(names)]).toEqual([first, first]);
    expect(calls()).toHaveLength(1);
  });

  it('are installed afresh after a failure, which shows what the installer said', async () => {
    installer('micromamba', 'echo the disk is full >&2; exit 1');
    await expect(find(['etcd'])).rejects.toThrow(/could not install etcd=3\.4\.16[^]*the disk is full/);
    installer('micromamba');
    await find(['etcd']);
    expect(calls()).toHaveLength(2);
  });

  it('are not left installing once the caller gives up', async () => {
    installer('micromamba', `echo $$ > "${root}/pid"; exec sleep 600`);
    const controller = new AbortController();
    const finding = find(['etcd'], {}, { signal: controller.signal });
    const pid = await until('the installer runs', () => Number(readFileSync(join(root, 'pid'), 'utf8')));
    controller.abort();
    await expect(finding).rejects.toThrow('aborted');
    await until('the installer has gone', () => spawnSync('kill', ['-0', String(pid)]).status === 1);
    expect(existsSync(join(root, 'cache/install.lock'))).toBe(false);
  });

  it('are installed afresh after a killed process left its lock and half a prefix', async () => {
    installer('micromamba');
    script('cache/etcd-3.4.16/bin', 'etcd', 'half of it');
    mkdirSync(join(root, 'cache/install.lock'));
    utimesSync(join(root, 'cache/install.lock'), 0, 0);
    const { etcd } = await find(['etcd']);
    expect(readFileSync(etcd, 'utf8')).toBe('');
  });
});
