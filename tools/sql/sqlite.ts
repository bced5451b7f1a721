import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { ToolError } from '../../core/errors.ts';
import type { Reader } from './result.ts';
import type { Answer } from './sqlite-main.ts';
import type { SqliteQuery } from './sqlite-query.ts';

const IDLE_MS = 60_000;

/** Processes between queries, shared by all SQLite tools. */
const idle = new Map<ChildProcess, NodeJS.Timeout>();

function take(): ChildProcess {
  for (const [child, timer] of idle) {
    clearTimeout(timer);
    idle.delete(child);
    if (child.connected) return child;
  }
  const entry = createRequire(import.meta.url).resolve('#built/tools/sql/sqlite-main.js');
  // Its own group, so that Ctrl-C leaves a query to finish while the worker drains.
  const detached = process.platform !== 'win32';
  const child = fork(entry, [String(process.pid)], { env: {}, execArgv: [], stdio: 'ignore', detached });
  child.unref();
  child.channel?.unref();
  return child.on('error', () => {});
}

function rest(child: ChildProcess): void {
  const retire = (): void => {
    idle.delete(child);
    child.kill('SIGKILL');
  };
  idle.set(child, setTimeout(retire, IDLE_MS).unref());
}

function ask(child: ChildProcess, query: SqliteQuery, signal: AbortSignal): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      child.off('message', answered).off('exit', died).off('error', fail);
      signal.removeEventListener('abort', aborted);
    };
    const answered = (answer: Answer): void => {
      leave();
      rest(child);
      resolve(answer);
    };
    const fail = (error: unknown): void => {
      leave();
      child.kill('SIGKILL');
      reject(error);
    };
    const aborted = (): void => fail(signal.reason);
    const died = (_code: unknown, by: string | null): void => {
      const tooMuch = new ToolError('The query was killed, as happens at 1 GiB of memory. Ask for less.');
      fail(by === 'SIGKILL' ? tooMuch : new Error("The query's process ended."));
    };
    child.on('message', answered).on('exit', died).on('error', fail);
    signal.addEventListener('abort', aborted);
    child.send(query);
  });
}

export function sqliteReader(path: string, hide: readonly string[]): Reader {
  return async (query, signal) => {
    const answer = await ask(take(), { ...query, path, hide }, signal);
    if ('result' in answer) return answer.result;
    throw answer.final ? new ToolError(answer.error) : new Error(answer.error);
  };
}
