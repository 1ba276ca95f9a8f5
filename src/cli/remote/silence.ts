import { ExpireSilenceResponseSchema, type Silence, SilenceSchema } from "../../client/index.ts";
import { CliError } from "../cli-error.ts";
import type { FleetFlags } from "../client-options.ts";
import { printTable } from "../layout.ts";
import { readDuration } from "../read-duration.ts";
import type { Session } from "../session.ts";
import { note, print, styled } from "../terminal.ts";
import { listLabels, relative, span } from "../wording.ts";

interface CreateFlags extends FleetFlags {
  readonly for: string;
  readonly condition?: string;
  readonly all?: boolean;
  readonly comment?: string;
  readonly actor?: string;
}

export async function create(session: Session, runId: string | undefined, flags: CreateFlags): Promise<void> {
  const { prefix, label, condition, all, comment, actor } = flags;
  if (!(runId || prefix || label || condition || all)) {
    throw new CliError("failed", "name a run, or choose pages with --label, --prefix, --condition or --all");
  }
  const durationMs = BigInt(await readDuration(flags.for, "--for"));
  if (runId) await session.findRun(runId, "To silence runs that have not started, use --prefix.");
  const request = { runId, runPrefix: prefix, labels: label, condition, durationMs, comment, actor };
  const { silence } = await session.client.alerts.createSilence(request);
  if (!silence || session.printedJson(SilenceSchema, silence)) return;
  print(`Silenced ${matchersOf(silence)} for ${span(silence.createdAtMs, silence.expiresAtMs)}. To end it sooner:`);
  print("  turnbox silence expire ", styled("bold", silence.id));
}

export async function list(session: Session): Promise<void> {
  const { silences } = await session.client.alerts.listSilences({});
  if (session.isJson) {
    for (const silence of silences) session.printedJson(SilenceSchema, silence);
    return;
  }
  if (silences.length === 0) return note("No silence is in force.");
  printTable(silences, [
    { title: "ID", cell: ({ id }) => id },
    { title: "HOLDS", cell: matchersOf, minWidth: 28 },
    { title: "ENDS", cell: ({ expiresAtMs }) => relative(expiresAtMs, session.nowMs()) },
    { title: "BY", cell: ({ actor }) => actor, minWidth: 10, worth: 1 },
    { title: "COMMENT", cell: ({ comment }) => comment, minWidth: 14, worth: 2 },
  ]);
}

export async function expire(session: Session, id: string): Promise<void> {
  const reply = await session.client.alerts.expireSilence({ id });
  const isJson = session.printedJson(ExpireSilenceResponseSchema, reply);
  if (!reply.expired)
    throw new CliError("notFound", `no silence "${id}" is in force`, "`turnbox silence list` lists them.");
  if (!isJson) print("The silence has ended. Pages that it held will go out.");
}

function matchersOf({ runId, runPrefix, labels, condition }: Silence): string {
  const runs = [runId, runPrefix && `${runPrefix}*`, listLabels(labels)].filter(Boolean).join(" ") || "every run";
  return condition ? `${condition} of ${runs}` : runs;
}
