import { z } from 'zod';
import { caseless } from '../documents.ts';
import { githubAddress, githubOptions, type GithubRequest, signInToGithub } from './github-client.ts';
import { cut, messageIn, messenger, optionalText, read, text, Undeliverable } from './service.ts';

const MAX_DESCRIPTION = 140;
const MAX_COMMENT = 65_000;
const PAGE = 100;
const MAX_PAGES = 10;

const REPOSITORY = /^(?:\w+:\/\/[^/]+\/|[^/]+:)?(\w[\w-]*\/(?!\.+$)[\w.-]+?)(?:\.git)?\/?$/;
const flag = z.boolean().optional();

const partSchema = caseless({
  repoURLPath: text.pipe(z.string().regex(REPOSITORY, 'does not give the address of a repository')),
  revisionPath: text.pipe(z.string().regex(/^\w[\w./-]*$/, 'does not give a commit')),
  status: caseless({ state: text, label: optionalText, targetURL: optionalText }).optional(),
  deployment: caseless({
    state: text,
    environment: optionalText,
    environmentURL: optionalText,
    logURL: optionalText,
    requiredContexts: z.array(z.string()).optional(),
    autoMerge: flag,
    transientEnvironment: flag,
    reference: optionalText,
  }).optional(),
  pullRequestComment: caseless({ content: text, commentTag: optionalText }).optional(),
  checkRun: caseless({
    name: text,
    details_url: optionalText,
    status: optionalText,
    conclusion: optionalText,
    started_at: optionalText,
    completed_at: optionalText,
    output: caseless({ title: text, summary: text, text: optionalText }).optional(),
  }).optional(),
});

type Part = z.infer<typeof partSchema>;
type Call = (request: GithubRequest) => Promise<unknown>;

const withId = z.object({ id: z.number(), number: z.number().optional(), body: z.string().nullish() });
const listIn = (reply: unknown) => read(z.array(withId), reply, "GitHub's reply");

async function deploy(
  call: Call,
  given: NonNullable<Part['deployment']>,
  revision: string,
  description: string,
) {
  const { environment, reference: ref = revision } = given;
  const [existing] = listIn(
    await call({ path: '/deployments', query: { ref, ...(environment && { environment }) } }),
  );
  const body = {
    ref,
    environment,
    required_contexts: given.requiredContexts,
    auto_merge: given.autoMerge,
    transient_environment: given.transientEnvironment,
  };
  const { id } = existing ?? read(withId, await call({ path: '/deployments', body }), "GitHub's reply");
  await call({
    path: `/deployments/${id}/statuses`,
    body: {
      state: given.state,
      description,
      environment,
      environment_url: given.environmentURL,
      log_url: given.logURL,
    },
  });
}

/** The mark is Argo's, so a comment that it left is still the one that is edited. */
async function comment(call: Call, content: string, tag: string, commit: string) {
  const mark = `<!-- argocd-notifications ${tag} -->`;
  const body = { body: `${cut(content, MAX_COMMENT)}\n${mark}` };
  for (const { number } of listIn(await call({ path: `/commits/${commit}/pulls` }))) {
    const path = `/issues/${number}/comments`;
    let existing;
    for (let page = 1; page <= MAX_PAGES; page++) {
      const comments = listIn(await call({ path, query: { per_page: String(PAGE), page: String(page) } }));
      existing = comments.find((each) => each.body?.includes(mark));
      if (existing || comments.length < PAGE) break;
    }
    await call(
      existing ? { path: `/issues/comments/${existing.id}`, method: 'PATCH', body } : { path, body },
    );
  }
}

export const github = messenger({
  options: githubOptions,
  address: githubAddress,

  compose(letter) {
    if (letter.part === undefined)
      throw new Undeliverable('it needs a template whose github part names the repository and the commit');
    const { repoURLPath, revisionPath: revision, ...parts } = read(partSchema, letter.part);
    const repository = REPOSITORY.exec(repoURLPath)?.[1];
    return {
      id: letter.id,
      repository,
      revision,
      description: cut(messageIn(letter), MAX_DESCRIPTION),
      ...parts,
    };
  },

  async deliver(
    { id, repository, revision, description, status, deployment, pullRequestComment, checkRun },
    options,
    post,
  ) {
    const asApp = await signInToGithub(options, post);
    const call: Call = (request) => asApp({ ...request, path: `/repos/${repository}${request.path}` });
    const commit = encodeURIComponent(revision);
    if (status) {
      const body = { state: status.state, description, context: status.label, target_url: status.targetURL };
      await call({ path: `/statuses/${commit}`, body });
    }
    if (deployment) await deploy(call, deployment, revision, description);
    if (pullRequestComment)
      await comment(call, pullRequestComment.content, pullRequestComment.commentTag ?? id, commit);
    if (checkRun)
      await call({ path: '/check-runs', body: { ...checkRun, head_sha: revision, external_id: id } });
  },
});
