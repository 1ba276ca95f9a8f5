import { startPostgres } from "./postgres-cluster.mjs";

/** The global set-up of the project `postgres`. Its tests share one cluster, and `newJournal` gives each a schema. */
export default async function setUp(project) {
  const postgres = await startPostgres({ fsync: "off", max_connections: 300 });
  project.provide("postgresUrl", postgres.url);
  return postgres.destroy;
}
