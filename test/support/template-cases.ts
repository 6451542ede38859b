/** The fields of a Rollout that the cases read. */
export const templateData = {
  rollout: {
    metadata: {
      name: 'web',
      labels: { team: 'a', tier: 'front' },
      annotations: { 'example.com/commit': '0123456789abcdef', note: 'it\'s <b> & "c"' },
    },
    spec: {
      replicas: 2,
      strategy: { canary: { steps: [{ setWeight: 50 }, { pause: {} }] } },
      template: { spec: { containers: [{ name: 'web', image: 'registry.example/shop/web:v1' }] } },
    },
  },
};

/** Each template with what Go and Sprig make of it. `npm run check:peer` has Argo's controller render them too. */
export const templateCases: [template: string, text: string][] = [
  [
    '{{.rollout.metadata.name}} {{ $.rollout.spec.replicas }} {{.rollout.nothing}} {{.rollout.nothing.deeper}} {{.rollout.metadata.labels}}',
    'web 2 <no value> <no value> map[team:a tier:front]',
  ],
  ['a  {{- .rollout.metadata.name -}}  b {{/* c }} */}}d{{- /* e */ -}} f {{-3}}', 'awebb df -3'],
  [
    '{{if .rollout.nothing}}a{{else if .rollout.spec.replicas}}b{{else}}c{{end}}{{if ""}}d{{end}}{{if 0.0}}e{{end}}{{if list}}f{{end}}',
    'b',
  ],
  [
    '{{with .rollout.metadata.labels}}{{.team}}{{end}}{{with $x := .nothing}}{{$x}}{{else with .rollout.metadata.name}}{{.}}{{end}}',
    'aweb',
  ],
  [
    '{{range $i, $c := .rollout.spec.template.spec.containers}}{{$i}}={{$c.image}}{{end}}{{range $k, $v := .rollout.metadata.labels}} {{$k}}:{{$v}}{{end}}{{range .nothing}}x{{else}}!{{end}}',
    '0=registry.example/shop/web:v1 team:a tier:front!',
  ],
  [
    '{{range $n := until 9}}{{if eq $n 1}}{{continue}}{{end}}{{if gt $n 3}}{{break}}{{end}}{{$n}}{{end}}{{range 2}}{{.}}{{end}}',
    '02301',
  ],
  [
    '{{$x := 1}}{{range .rollout.spec.strategy.canary.steps}}{{$x = add $x 1}}{{end}}{{if true}}{{$x := 9}}{{end}}{{$x}}',
    '3',
  ],
  ['{{define "pair"}}{{.team}}/{{$.tier}}{{end}}{{template "pair" .rollout.metadata.labels}}', 'a/front'],
  [
    '{{and 1 0 (fail "no")}} {{or "" .rollout.metadata.name (fail "no")}} {{not 1}} {{eq .rollout.metadata.name "a" "web"}} {{ne 1 2}} {{lt "a" "b"}} {{ge (int .rollout.spec.replicas) 2}}',
    '0 web false true true true true',
  ],
  [
    '{{index .rollout.metadata.annotations "example.com/commit" | trunc 7}} {{(index .rollout.spec.template.spec.containers 0).name}} {{len .rollout.spec.strategy.canary.steps}} {{len "é"}} {{slice (list 1 2) 1}} {{index .rollout.metadata.labels "none"}}',
    '0123456 web 2 2 [2] <no value>',
  ],
  [
    '{{print 1 2 "a" 3}} {{printf "%s %5s|%-4d|%03d %.2f %q %v %t %x %+d %%" "a" "b" 1 2 1.5 "c" .rollout.spec.replicas true 255 1}} {{printf "%s"}}',
    '1 2a3 a     b|1   |002 1.50 "c" 2 true ff +1 % %!s(MISSING)',
  ],
  [
    '{{html .rollout.metadata.annotations.note}} {{js .rollout.metadata.annotations.note}} {{urlquery .rollout.metadata.annotations.note}}',
    'it&#39;s &lt;b&gt; &amp; &#34;c&#34; it\\\'s \\u003Cb\\u003E \\u0026 \\"c\\" it%27s+%3Cb%3E+%26+%22c%22',
  ],
  [
    '{{urlquery "a b&c=~*é"}} {{"\\t\\"\\u00e9\\x41"}} {{`a\\b`}} {{0x10}} {{1e3}} {{1e6}} {{.5}}',
    'a+b%26c%3D~%2A%C3%A9 \t"éA a\\b 16 1000 1e+06 0.5',
  ],
  [
    '{{upper .rollout.metadata.name}} {{lower "AB"}} {{title "a b-c"}} {{trim " a "}} {{nospace "a b"}} {{trimAll "-_" "-_a-b_"}} {{trimPrefix "w" .rollout.metadata.name}} {{trimSuffix "b" .rollout.metadata.name}}',
    'WEB ab A B-C a ab a-b eb we',
  ],
  [
    '{{contains "e" .rollout.metadata.name}} {{hasPrefix "e" .rollout.metadata.name}} {{hasSuffix "b" .rollout.metadata.name}} {{replace "e" "$&" .rollout.metadata.name}} {{repeat 2 "ab"}} {{substr 1 2 .rollout.metadata.name}} {{trunc -2 .rollout.metadata.name}} {{abbrev 6 "abcdefgh"}}',
    'true false true w$&b abab e eb abc...',
  ],
  [
    '{{with index .rollout.spec.template.spec.containers 0}}{{splitList ":" .image | last}} {{(split "/" .image)._1}} {{base .image}} {{regexReplaceAll "^.*/(\\\\w+):(.*)$" .image "$2 of ${1}"}}{{end}}',
    'v1 shop web:v1 v1 of web',
  ],
  [
    '{{regexMatch "^w" .rollout.metadata.name}} {{regexFind "[0-9]+" "a12b3"}} {{regexFindAll "[0-9]+" "a12b3" -1}} {{regexReplaceAll "x*" "ab" "-"}}',
    'true 12 [12 3] -a-b-',
  ],
  [
    '{{quote .rollout.metadata.name 1}} {{squote .rollout.metadata.name}} {{cat "a" 1}} {{join "," (list 1 "a")}} {{plural "pod" "pods" 2}} {{indent 2 "a\\nb"}}{{nindent 1 "c"}}',
    '"web" "1" \'web\' a 1 1,a pods   a\n  b\n c',
  ],
  [
    '{{b64enc .rollout.metadata.name}} {{b64dec "d2Vi"}} {{sha1sum .rollout.metadata.name | trunc 8}} {{sha256sum .rollout.metadata.name | trunc 8}} {{toString .rollout.spec.replicas}}',
    'd2Vi web ca84d134 4b5e57f6 2',
  ],
  [
    '{{default "d" .nothing}} {{.rollout.nothing | default 1}} {{default "d" .rollout.metadata.name}} {{empty .rollout.metadata.labels}} {{coalesce .nothing "" 3}} {{ternary "y" "n" true}}',
    'd 1 web false 3 y',
  ],
  [
    '{{get .rollout.metadata.labels "team"}} {{hasKey .rollout.metadata.labels "x"}} {{dig "metadata" "labels" "team" "d" .rollout}} {{dig "metadata" "x" "d" .rollout}} {{keys .rollout.metadata.labels | sortAlpha}} {{dict "a" 1 "b" (list)}}',
    'a false a d [team tier] map[a:1 b:[]]',
  ],
  [
    '{{add .rollout.spec.replicas 1 "2"}} {{add1 1}} {{sub 1 3}} {{mul 2 3}} {{div 7 2}} {{mod 7 2}} {{max 1 5}} {{min 1 5}} {{int "12"}} {{int64 2.9}} {{atoi "x"}} {{add .nothing 1}}',
    '5 2 -2 6 3 1 5 1 12 2 0 1',
  ],
  [
    '{{addf 1 0.5}} {{subf 1 0.5}} {{mulf 3 0.5}} {{divf 1 4}} {{floor 1.5}} {{ceil 1.5}} {{round 1.256 2}} {{float64 "1.5"}}',
    '1.5 0.5 1.5 0.25 1 2 1.26 1.5',
  ],
  [
    '{{$l := list 3 "" 1 3}}{{first $l}} {{rest $l}} {{initial $l}} {{reverse $l}} {{append $l 4}} {{prepend $l 4}} {{concat $l (list 5)}} {{compact $l}} {{uniq $l}} {{has 1 $l}} {{values (dict "a" 1)}}',
    '3 [ 1 3] [3  1] [3 1  3] [3  1 3 4] [4 3  1 3] [3  1 3 5] [3 1 3] [3  1] true [1]',
  ],
  [
    '{{toJson .rollout.spec.strategy.canary.steps}} {{toJson .rollout.metadata.annotations.note}} {{toRawJson .rollout.metadata.annotations.note}} {{toPrettyJson .rollout.metadata.labels}} {{(fromJson "{\\"a\\":[1]}").a}}',
    '[{"setWeight":50},{"pause":{}}] "it\'s \\u003cb\\u003e \\u0026 \\"c\\"" "it\'s <b> & \\"c\\"" {\n  "team": "a",\n  "tier": "front"\n} [1]',
  ],
  [
    '{{$t := toDate "2006-01-02T15:04:05Z07:00" "2030-02-03T04:05:06Z"}}{{date "Jan 2 15:04" $t}} {{unixEpoch $t}} {{$t.Year}} {{$t.UTC.Format "2006"}} {{($t.Sub $t).Minutes}}',
    'Feb 3 04:05 1896321906 2030 2030 0',
  ],
];
