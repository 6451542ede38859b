import './canary.ts';
import './blue-green.ts';
import './takeover.ts';
import './experiment.ts';
import './analysis-run.ts';
import './rollout-analysis.ts';
import './policies.ts';
