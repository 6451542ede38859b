import { type Document, parseAllDocuments, type ScalarTag } from 'yaml';

const scalar = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

/** Kubernetes has YAML 1.1's booleans, octals and merges. The library's 1.1 also takes dates, `1:30` and `e2`. */
const KUBERNETES_SCALARS = [
  scalar('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalar('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalar('int', /^[-+]?0[0-7]+$/, (text) => parseInt(text, 8)),
];

/** Parses YAML or JSON as Helm and kubectl would. Each document carries its own errors. */
export const yamlDocuments = (text: string): Document.Parsed[] =>
  parseAllDocuments(text, {
    customTags: (tags) => [...KUBERNETES_SCALARS, ...tags],
    merge: true,
    // Helm lets a repeated key pass, and the last one counts.
    uniqueKeys: false,
    logLevel: 'error',
  });
