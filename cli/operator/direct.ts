import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import { type Write, writeId } from '../../shared/plan/controller.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import type { WriteResult } from '../../shared/runtime/apply.ts';
import { type Outcome, reconcile } from '../../shared/runtime/reconcile.ts';
import type { Target } from '../apis/api.ts';
import { toned } from '../terminal/text.ts';
import { EXIT, Failure } from './exit.ts';
import { titleOf } from './find.ts';
import { parseOverrides, readInstallations } from './installations.ts';
import { placeOf, plannerFor, settingsFor, summarizeWrite } from './planner.ts';
import type { Session } from './session.ts';

export interface DirectOptions {
  /** JSON to lay over the deployed settings. */
  settings?: string;
  output?: 'json';
}

/**
 * Reconciles from this machine, with the user's own rights and no lease. Every write carries its guard, so when a
 * deployed function plans the same move, one of the two gets a conflict and looks again.
 */
export class DirectRun {
  readonly #session: Session;
  readonly #settings: Settings;
  readonly #isJson: boolean;

  private constructor(session: Session, settings: Settings, isJson: boolean) {
    this.#session = session;
    this.#settings = settings;
    this.#isJson = isJson;
  }

  /** Says which settings it will use. Refuses an object that the deployed functions would leave alone. */
  static async for(session: Session, target: Target, options: DirectOptions): Promise<DirectRun> {
    const overrides = parseOverrides(options.settings);
    const chosen = settingsFor(await readInstallations(session.kube), target, overrides);
    if (chosen.unserved) {
      const why = `Towpath does not run ${titleOf(target)}: ${chosen.unserved}. --settings can overrule that.`;
      throw new Failure(EXIT.doesNotApply, why);
    }
    const message = `Reconciling from this machine. Settings: ${chosen.description}`;
    if (chosen.installation) session.screen.note(message);
    else session.screen.warn(message);
    return new DirectRun(session, chosen.settings, options.output === 'json');
  }

  /** One whole reconcile, which tells of each write as it goes. Throws if it failed or was refused a write. */
  async reconcile(target: Target): Promise<Outcome> {
    const { kube, fleet } = this.#session;
    const { controller, key } = await plannerFor(target);
    const sent: Write[] = [];
    const outcome = await reconcile(controller, key, {
      kube,
      fleet,
      settings: this.#settings,
      clock: () => this.#session.now(),
      observer: {
        wrote: (write, result) => {
          sent.push(write);
          this.#tell(write, result);
        },
      },
    });
    if (outcome.end === 'failed') throw outcome.error;
    const refusals = outcome.end === 'refused' ? [...outcome.refusals] : [];
    // A disruption budget, throttling, or a cluster that gave no answer may give way later.
    // The deployed functions catch up on a history that the user may not write.
    const spared = sent.filter(({ target }) => target.kind === towpathKinds.history).map(writeId);
    const lasting = refusals.find(
      ([id, { status }]) => status !== 429 && status !== 0 && !spared.includes(id),
    );
    if (lasting) throw new Error(`The API server refused to ${lasting[0]}: ${lasting[1].message}`);
    return outcome;
  }

  #tell(write: Write, { outcome }: WriteResult): void {
    const { screen } = this.#session;
    const summary = summarizeWrite(write);
    if (this.#isJson) return screen.json({ write: summary, outcome }, { compact: true });
    const aside = {
      applied: '',
      refused: ' (refused)',
      conflict: ' (changed meanwhile)',
      taken: ' (exists)',
    };
    const text = `${placeOf(summary)}: ${summary.reason}${aside[outcome]}`;
    screen.progress(this.#session.now(), toned(outcome === 'refused' ? 'bad' : 'faint', text));
  }
}
