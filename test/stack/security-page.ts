import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Access } from '../../shared/catalog/entry.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { memberAccessFor } from '../../shared/install/member.ts';
import { accessByFunction } from '../../shared/install/rbac.ts';
import { iamTable } from './iam-table.ts';

const GENERATED = /(?<=<!-- (IAM|RBAC): npm run docs:security -->\n)[^]*?(?=<!-- end -->)/g;

export const quotedIn = (cell: string): string[] =>
  [...cell.matchAll(/`([^`]+)`/g)].map(([, text = '']) => text);

/** The cells of the first table after a heading, without its header. */
export function tableUnder(page: string, heading: string): string[][] {
  const [table = ''] = /(^\|.*\n)+/m.exec(page.slice(page.indexOf(`\n${heading}\n`))) ?? [];
  return table
    .trim()
    .split('\n')
    .slice(2)
    .map((row) => row.split('|').slice(1, -1));
}

export const withTables = (page: string): string =>
  page.replace(GENERATED, (_old, which) => `\n${which === 'IAM' ? iamTable() : rbacTables()}\n\n`);

const inMembers = memberAccessFor(catalog);

export const rbacTables = (): string =>
  Object.entries({
    ...accessByFunction(catalog),
    ...(inMembers.length > 0 && { 'In member clusters': inMembers }),
  })
    .map(([name, grants]) =>
      [`### ${name}\n`, '| Resources | Verbs | Why |', '| --- | --- | --- |', ...rowsOf(grants)].join('\n'),
    )
    .join('\n\n');

/** Grants with the same verbs and reason share a row. */
function rowsOf(grants: Access[]): string[] {
  const rows = new Map<string, Set<string>>();
  for (const { kind, subresource, verbs, names, namespace, why } of grants) {
    const resource = [[kind.plural, kind.group].filter(Boolean).join('.'), subresource]
      .filter(Boolean)
      .join('/');
    const rest = `${verbs.join(', ')} | ${why}`;
    rows.set(
      rest,
      (rows.get(rest) ?? new Set<string>()).add(
        `\`${resource}\`${names ? ` named ${names.join(', ')}` : ''}${namespace ? ` in ${namespace}` : ''}`,
      ),
    );
  }
  return [...rows].map(([rest, resources]) => `| ${[...resources].join(', ')} | ${rest} |`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync('docs/security.md', withTables(readFileSync('docs/security.md', 'utf8')));
}
