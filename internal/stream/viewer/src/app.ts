// Joins the session, which has the world, to the stage, which draws it, and to the panels.
import { ktx2Transcoder } from './gltf/ktx2.ts';
import { followFeed } from './net/feed.ts';
import { scriptingOf } from './scripting.ts';
import { Session } from './session.ts';
import { Card } from './ui/card.ts';
import { byId, onTap } from './ui/dom.ts';
import { Hud } from './ui/hud.ts';
import { Inspector } from './ui/inspector.ts';
import { showProblem } from './ui/problems.ts';
import { Timeline } from './ui/timeline.ts';
import { bindToolbar, showMode } from './ui/toolbar.ts';
import { Stage } from './view/stage.ts';
import { censusOf } from './world/census.ts';

const query = new URLSearchParams(location.search);
const veto = query.get('backend') === 'webgl2' ? 'the address asks for it' : undefined;
document.body.classList.toggle('bare', query.get('ui') === '0');

const hud = new Hud();
const card = new Card(select);
const inspector = new Inspector();
let link: 'connecting' | 'up' | 'reconnecting' = 'connecting';
/** Whether the slider, and not an edit, is the cause of the next delta. */
let stepping = false;

const timeline = new Timeline((version) => {
  stepping = version !== session.pinned || stepping;
  session.show(version);
});

const stage = new Stage(byId('stage'), byId('stick'), veto, {
  drew(interval) {
    hud.showWorld(censusOf(session.world!));
    hud.showBackend(stage.display.gpu!);
    hud.showFrame(interval);
    showMode(stage.rig.mode);
  },
  report: (problem) => showProblem('gpu', problem),
});

const session = new Session({
  transcode: ktx2Transcoder(async () => (await stage.display.ready()).renderer),
  replaced(world) {
    stage.show(world);
    card.hide();
    select(inspector.id);
  },
  advanced(delta, effects) {
    stage.edited();
    select(inspector.id);
    if (stepping) void describe(delta.to_version);
    else card.showDelta(delta, effects);
  },
  refined: () => stage.invalidate(),
  progressed() {
    stepping &&= session.busy;
    hud.showProgress(session.progress);
    hud.showStatus(link !== 'up' ? link : session.pinned === undefined ? 'live' : 'paused');
    timeline.show(session.pinned);
  },
  report: (problem) => showProblem('world', problem),
});

/** An id that the version on the screen lacks clears the selection. */
function select(id: string | undefined): void {
  const selected = id !== undefined && session.world?.instances.has(id) ? id : undefined;
  stage.select(selected);
  void inspector.show(selected, session.world?.identity.version ?? 0);
}

async function describe(version: number): Promise<void> {
  const change = await timeline.change(version);
  if (change && version === session.world?.identity.version) card.showChange(change);
}

onTap(byId('stage'), (x, y) => select(stage.pick(x, y)));
byId('inspector-close').addEventListener('click', () => select(undefined));
addEventListener('keydown', (event) => event.key === 'Escape' && select(undefined));
bindToolbar({
  orbit: () => stage.rig.orbit(),
  walk: () => session.world && stage.rig.walk(session.world.bounds),
  reset: () => stage.resetView(),
});
Object.assign(window, { viewer: scriptingOf(session, stage) });

session.show(Number(query.get('version')) || undefined);
void followFeed({
  head(version, onConnecting) {
    link = 'up';
    void timeline.headIs(version, onConnecting);
    session.sync();
  },
  disconnected() {
    link = 'reconnecting';
    hud.showStatus(link);
  },
  report: (problem) => showProblem('feed', problem),
});
