import { podHash, stepHash } from './hash.ts';

describe('stepHash', () => {
  // Each value is what Argo Rollouts 1.9.1 computes for these steps.
  it.each([
    ['no steps', undefined, '5ffbfbbd64'],
    ['an empty list', [], '5ffbfbbd64'],
    ['a weight and a pause', [{ setWeight: 20 }, { pause: {} }], '54649b9f5c'],
    ['a weight of zero', [{ setWeight: 0 }], '86c5dc4fc'],
    ['a pause in seconds', [{ pause: { duration: 10 } }], '7d845f6744'],
    ['the same pause as text', [{ pause: { duration: '10' } }], '749d6fd67d'],
    [
      'a canary scale',
      [{ setCanaryScale: { matchTrafficWeight: false, replicas: 0, weight: 5 } }],
      '6d57c4df5c',
    ],
    [
      'an analysis',
      [
        {
          analysis: {
            analysisRunMetadata: { annotations: {}, labels: { 9: 'b', 10: 'a' } },
            args: [
              { name: 'query', value: 'a < b && c > "é"\u2028' },
              { name: 'blank', value: '' },
              {
                name: 'hash',
                valueFrom: { fieldRef: { fieldPath: 'metadata.name' }, podTemplateHashValue: 'Latest' },
              },
            ],
            dryRun: [{ metricName: '.*' }],
            measurementRetention: [{ limit: 0, metricName: 'errors' }],
            templates: [{ clusterScope: false, templateName: 'errors' }, {}],
          },
        },
      ],
      '6bf554fc56',
    ],
    [
      'a bare experiment',
      [{ experiment: { templates: [{ name: 'old', specRef: 'stable' }] } }],
      '78b6df5b6f',
    ],
    [
      'a full experiment',
      [
        {
          experiment: {
            analyses: [
              {
                args: [{ name: 'a', value: 'b' }],
                clusterScope: true,
                name: 'compare',
                requiredForCompletion: true,
                templateName: 'compare',
              },
            ],
            analysisRunMetadata: { annotations: { a: 'b' }, labels: { c: 'd' } },
            dryRun: [{ metricName: 'latency' }],
            duration: '5m',
            scaleDownDelaySeconds: 0,
            templates: [
              {
                metadata: { labels: { role: 'new' } },
                name: 'new',
                replicas: 2,
                selector: {
                  matchExpressions: [{ key: 'role', operator: 'Exists', values: [] }],
                  matchLabels: { role: 'new' },
                },
                service: {},
                specRef: 'canary',
                weight: 5,
              },
            ],
          },
        },
      ],
      '694c58d8bf',
    ],
    [
      'header routes',
      [
        {
          setHeaderRoute: {
            match: [{ headerName: 'x-beta', headerValue: { regex: '.+', prefix: 'y', exact: '' } }],
            name: 'beta',
          },
        },
        { setHeaderRoute: { match: [], name: 'beta' } },
      ],
      '865849c9d8',
    ],
    [
      'a mirror route',
      [
        {
          setMirrorRoute: {
            match: [
              {
                headers: { b: { regex: '1', exact: '2' }, a: {} },
                method: { exact: 'GET' },
                path: { prefix: '/' },
              },
            ],
            name: 'shadow',
            percentage: 0,
          },
        },
      ],
      '7d8d8cc89',
    ],
    [
      'plugins',
      [
        {
          plugin: { config: { z: [1.5, null, {}], a: { '😀': '', '\uffee': false, '<': 0 } }, name: 'gate' },
        },
        { plugin: { config: {}, name: 'gate' } },
      ],
      '5868d5487b',
    ],
  ])("gives Argo's value for %s", (_, steps, expected) => {
    expect(stepHash(steps)).toBe(expected);
  });
});

describe('podHash', () => {
  const pod = (spec = {}, container = {}, metadata = {}) => ({
    metadata: { labels: { app: 'shop' }, ...metadata },
    spec: { containers: [{ name: 'web', image: 'shop:v1', ...container }], ...spec },
  });
  const avoiding = (term) =>
    pod({
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'zone', ...term }],
        },
      },
    });
  const claiming = (spec) =>
    pod({
      volumes: [
        {
          name: 'data',
          ephemeral: { volumeClaimTemplate: { spec: { accessModes: ['ReadWriteOnce'], ...spec } } },
        },
      ],
    });

  it('never changes, because clusters store it', () => {
    const elaborate = pod(
      {
        serviceAccount: 'shop',
        automountServiceAccountToken: false,
        securityContext: {},
        nodeSelector: { spot: '' },
        volumes: [
          { name: 'a', emptyDir: {} },
          { name: 'b', emptyDir: { sizeLimit: '1Gi' } },
        ],
      },
      {
        args: ['', 'a && b > é'],
        ports: [{ containerPort: 80, protocol: 'TCP' }],
        env: [{ name: 'A', value: '' }],
        resources: { limits: {}, requests: { cpu: 0.25, memory: '64Mi' } },
      },
      { annotations: { 9: 'b', 10: 'a' } },
    );
    expect([podHash({}), podHash(pod()), podHash(pod(), 1), podHash(elaborate)]).toEqual([
      '76b99f49b5',
      '78c78cbbd8',
      '79848844b9',
      'bb478bd7c',
    ]);
  });

  it('takes a collision count of zero for none', () => {
    expect(podHash(pod(), 0)).toBe(podHash(pod()));
  });

  it.each([
    [
      'key order',
      { spec: { containers: [{ image: 'shop:v1', name: 'web' }] }, metadata: { labels: { app: 'shop' } } },
      pod(),
    ],
    ['nulls', pod({ volumes: null }, { command: null }, { creationTimestamp: null }), pod()],
    [
      'empty lists and maps',
      pod({ tolerations: [], nodeSelector: {} }, { env: [] }, { annotations: {} }),
      pod(),
    ],
    [
      'empty settings',
      pod({ securityContext: {}, affinity: { podAntiAffinity: {} } }, { resources: { limits: {} } }),
      pod(),
    ],
    ['empty text', pod({}, { env: [{ name: 'A', value: '' }] }), pod({}, { env: [{ name: 'A' }] })],
    ["metadata that Argo's CRD drops", pod({}, {}, { name: 'shop' }), pod()],
    [
      'the default protocol',
      pod({}, { ports: [{ containerPort: 80, protocol: 'TCP' }] }),
      pod({}, { ports: [{ containerPort: 80 }] }),
    ],
    [
      'the default gRPC service',
      pod({}, { readinessProbe: { grpc: { port: 1, service: '' } } }),
      pod({}, { readinessProbe: { grpc: { port: 1 } } }),
    ],
    [
      'a file key that is not optional',
      pod({}, { env: [{ valueFrom: { fileKeyRef: { key: 'a', optional: false } } }] }),
      pod({}, { env: [{ valueFrom: { fileKeyRef: { key: 'a' } } }] }),
    ],
    [
      'how a quantity is spelled',
      pod({}, { resources: { limits: { cpu: 0.5 } } }),
      pod({}, { resources: { limits: { cpu: '500m' } } }),
    ],
    [
      'the old name of serviceAccountName',
      pod({ serviceAccount: 'shop' }),
      pod({ serviceAccountName: 'shop' }),
    ],
  ])('ignores %s', (_, a, b) => {
    expect(podHash(a)).toBe(podHash(b));
  });

  it.each([
    ['the image', pod({}, { image: 'shop:v2' }), pod()],
    ['the order of arguments', pod({}, { args: ['a', 'b'] }), pod({}, { args: ['b', 'a'] })],
    ['an empty argument', pod({}, { args: [''] }), pod()],
    ['an empty annotation', pod({}, {}, { annotations: { note: '' } }), pod()],
    ['an annotation that looks like a default', pod({}, {}, { annotations: { protocol: 'TCP' } }), pod()],
    ['emptyDir', pod({ volumes: [{ name: 'a', emptyDir: {} }] }), pod({ volumes: [{ name: 'a' }] })],
    ['a selector of every pod', avoiding({ labelSelector: { matchLabels: {} } }), avoiding({})],
    ['a selector of every namespace', avoiding({ namespaceSelector: {} }), avoiding({})],
    ['a toleration of everything', pod({ tolerations: [{ operator: 'Exists' }] }), pod()],
    ['opting out of the default storage class', claiming({ storageClassName: '' }), claiming({})],
    ['false', pod({ automountServiceAccountToken: false }), pod()],
    ['zero', pod({ securityContext: { runAsUser: 0 } }), pod()],
    [
      'another protocol',
      pod({}, { ports: [{ containerPort: 53, protocol: 'UDP' }] }),
      pod({}, { ports: [{ containerPort: 53 }] }),
    ],
    ['an account given by its old name', pod({ serviceAccount: 'shop' }), pod()],
    ['a field of a later Kubernetes', pod({ later: {} }), pod()],
  ])('notices %s', (_, a, b) => {
    expect(podHash(a)).not.toBe(podHash(b));
  });
});
