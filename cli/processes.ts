import { resolve } from 'node:path';
import { type Backend, openBackend } from '../client/backend.ts';
import { STATE_DIRECTORY } from '../client/dev-state.ts';
import { findConfig, importDefault, loadConfig } from '../client/load-config.ts';
import { startRelay } from '../client/relay.ts';
import { configuredTemporal, keysFrom, variable } from '../client/settings.ts';
import { CountersignError, messageOf } from '../core/errors.ts';
import { type ScriptedModel, startScriptedModel } from '../testing/scripted-model.ts';
import { Cleanup } from '../workers/cleanup.ts';
import { hasModelKey, optionalSettings, requiredSettings } from '../workers/environment.ts';
import { startFront } from '../workers/front.ts';
import { startLocalStack } from '../workers/local-stack.ts';
import { LOOPBACK } from '../workers/ports.ts';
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
    // A promise that one tool forgot must not take down the effects of every other run.
    process.on('unhandledRejection', (error) => note(`A promise was rejected and not handled: ${messageOf(error)}`));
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
      onMail: ({ to, subject, link, text, replyTo }) =>
        note(`\nMail for ${to}: ${subject}\n  ${link ? `${link}\n  Reply-To: ${replyTo}` : text.split('\n')[0]}`),
      log: note,
    });
    cleanup.add(() => stack.stop());

    const { url, temporalAddress, temporalUiUrl, namespace, replySmtpPort } = stack;
    show(flags, { url, temporalAddress, namespace, replySmtpPort }, () => {
      const rows = [
        ['  Approval pages', url],
        ['  Temporal', `${temporalAddress}${temporalUiUrl ? `, with its UI at ${temporalUiUrl}` : ''}`],
        [
          '  Mail',
          settings.smtpUrl ? 'sent through COUNTERSIGN_SMTP_URL' : `shown here, and kept in ${directory}/mail`,
        ],
        ['  Replies', `by SMTP to ${LOOPBACK}:${replySmtpPort}`],
        ['  Agents', [...config.agents.keys()].join(', ')],
      ];
      return `Countersign is ready.\n${table(rows)}\nStart a run from another terminal: countersign run AGENT TASK`;
    });
    return stack;
  });
}

async function startBackend(
  flags: Flags,
  { databaseUrl, secret }: { databaseUrl: string; secret: string },
  cleanup: Cleanup,
): Promise<Backend> {
  const config = await loadConfig(findConfig(flags.config));
  const backend = await openBackend(databaseUrl, configuredTemporal(), () => config, keysFrom(secret), note);
  cleanup.add(() => backend.close());
  cleanup.add(startRelay(backend, note).stop);
  return backend;
}

export function worker(flags: Flags): Promise<void> {
  return runUntilStopped(async (cleanup) => {
    const settings = requiredSettings('databaseUrl', 'smtpUrl', 'publicUrl', 'secret');
    const backend = await startBackend(flags, settings, cleanup);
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

export function serve(flags: Flags & { port: number; host: string; smtpPort?: number }): Promise<void> {
  return runUntilStopped(async (cleanup) => {
    const settings = requiredSettings('databaseUrl', 'publicUrl', 'secret');
    const backend = await startBackend(flags, settings, cleanup);
    const { host, port, smtpPort } = flags;
    const waysIn = [smtpPort, settings.imapUrl, settings.inboundToken].some((way) => way !== undefined);
    if (waysIn !== ((await backend.config()).mail.replyTo !== undefined)) {
      note(
        waysIn
          ? 'The config has no mail.replyTo, so requests offer no reply.'
          : 'The config has mail.replyTo, and this process reads no replies. Give it --smtp-port, COUNTERSIGN_IMAP_URL or COUNTERSIGN_INBOUND_TOKEN.',
      );
    }
    const front = await startFront(backend, { ...settings, host, port, smtpPort, authenticate: true, log: note });
    cleanup.add(() => front.stop());
    const url = `http://${host.includes(':') ? `[${host}]` : host}:${front.port}`;
    const ready = { url, publicUrl: settings.publicUrl, replySmtpPort: front.smtpPort ?? null };
    show(
      flags,
      ready,
      () =>
        `Serving ${ready.publicUrl} from ${url}.${front.smtpPort ? ` Replies are taken on port ${front.smtpPort}.` : ''}`,
    );
    return {};
  });
}
