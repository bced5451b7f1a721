import { resolve } from 'node:path';
import { type Backend, openBackend } from '../client/backend.ts';
import { STATE_DIRECTORY } from '../client/dev-state.ts';
import { findConfig, importDefault, loadConfig } from '../client/load-config.ts';
import { startRelay } from '../client/relay.ts';
import { configuredTemporal, variable } from '../client/settings.ts';
import { CountersignError } from '../core/errors.ts';
import { type ScriptedModel, startScriptedModel } from '../testing/scripted-model.ts';
import { startWeb } from '../web/server.ts';
import { Cleanup } from '../workers/cleanup.ts';
import { hasModelKey, optionalSettings, requiredSettings } from '../workers/environment.ts';
import { startLocalStack } from '../workers/local-stack.ts';
import { startWorker } from '../workers/worker.ts';
import { type Flags, note, show, table } from './output.ts';

/** Starts the parts, keeps them until a signal comes or one of them dies, and stops them in reverse order. */
function runUntilStopped(start: (cleanup: Cleanup) => Promise<{ done?: Promise<void> }>): Promise<void> {
  return Cleanup.onFailure(async (cleanup) => {
    const signalled = new Promise<void>((resolve) => {
      let count = 0;
      const onSignal = (): void => {
        // Two can be one Ctrl-C, from the terminal and from npm.
        if (++count > 2) process.exit(1);
        resolve();
      };
      process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
    });
    const { done } = await start(cleanup);
    await Promise.race(done === undefined ? [signalled] : [signalled, done]);
    note('Stopping. Effects that are under way finish first.');
    await cleanup.run();
  });
}

async function startStandIn(file: string): Promise<ScriptedModel> {
  const script = await importDefault(file);
  if (typeof script === 'function' || Array.isArray(script)) return startScriptedModel(script as never);
  throw new CountersignError(
    'config',
    `The default export of ${file} must be a model script: a function or a list of replies.`,
  );
}

function warnOfMissingKey(): void {
  if (!hasModelKey()) note('ANTHROPIC_API_KEY is not set. Without credentials for the model, agent runs fail.');
}

export function dev(flags: Flags & { port: number; standIn?: string }): Promise<void> {
  return runUntilStopped(async (cleanup) => {
    const settings = optionalSettings();
    const configPath = findConfig(flags.config);
    const config = await loadConfig(configPath);
    const standIn = flags.standIn === undefined ? undefined : await startStandIn(flags.standIn);
    cleanup.add(() => standIn?.stop());
    if (standIn === undefined) warnOfMissingKey();
    else note(`The model is a scripted stand-in (${flags.standIn}). Nothing is sent to Anthropic.`);

    const directory = resolve(STATE_DIRECTORY);
    const stack = await startLocalStack({
      ...settings,
      config,
      configPath,
      directory,
      port: flags.port,
      temporal: variable('TEMPORAL_ADDRESS') === undefined ? undefined : configuredTemporal(),
      temporalUi: true,
      model: standIn && { baseURL: standIn.baseURL, apiKey: standIn.apiKey },
      onMail: ({ to, subject, link }) => note(`\nMail for ${to}: ${subject}${link ? `\n  ${link}` : ''}`),
      log: note,
    });
    cleanup.add(() => stack.stop());

    const { url, temporalAddress, temporalUiUrl, namespace, smtpPort } = stack;
    show(flags, { url, temporalAddress, namespace, replySmtpPort: smtpPort }, () => {
      const rows = [
        ['  Approval pages', url],
        ['  Temporal', `${temporalAddress}${temporalUiUrl ? `, with its UI at ${temporalUiUrl}` : ''}`],
        [
          '  Mail',
          settings.smtpUrl ? 'sent through COUNTERSIGN_SMTP_URL' : `shown here, and kept in ${directory}/mail`,
        ],
        ['  Agents', [...config.agents.keys()].join(', ')],
      ];
      return `Countersign is ready.\n${table(rows)}\nStart a run from another terminal: countersign run AGENT TASK`;
    });
    return stack;
  });
}

async function startBackend(flags: Flags, databaseUrl: string, cleanup: Cleanup): Promise<Backend> {
  const config = await loadConfig(findConfig(flags.config));
  const backend = await openBackend(databaseUrl, configuredTemporal(), () => config);
  cleanup.add(() => backend.close());
  cleanup.add(startRelay(backend, note).stop);
  return backend;
}

export function worker(flags: Flags): Promise<void> {
  return runUntilStopped(async (cleanup) => {
    const { databaseUrl, ...settings } = requiredSettings('databaseUrl', 'smtpUrl', 'publicUrl', 'secret');
    const backend = await startBackend(flags, databaseUrl, cleanup);
    warnOfMissingKey();
    const temporal = configuredTemporal();
    const running = await startWorker(backend, { ...settings, temporal, model: undefined, log: note });
    cleanup.add(() => running.stop());
    const ready = {
      temporalAddress: temporal.connection.address,
      namespace: temporal.namespace,
      taskQueue: backend.taskQueue,
    };
    show(flags, ready, () => `The worker is ready, on the task queue ${ready.taskQueue} at ${ready.temporalAddress}.`);
    return running;
  });
}

export function serve(flags: Flags & { port: number; host: string }): Promise<void> {
  return runUntilStopped(async (cleanup) => {
    const { databaseUrl, secret, publicUrl } = requiredSettings('databaseUrl', 'publicUrl', 'secret');
    const backend = await startBackend(flags, databaseUrl, cleanup);
    const { host } = flags;
    const { port, stop } = await startWeb(backend, { host, port: flags.port, secret, log: note });
    cleanup.add(stop);
    const url = `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
    show(flags, { url, publicUrl }, () => `Serving ${publicUrl} from ${url}.`);
    return {};
  });
}
