import { type DescFile, fromBinary, toBinary } from "@bufbuild/protobuf";
import { type FileDescriptorProto, FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { PackageDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { service as healthService } from "grpc-health-check";
import { file_google_rpc_error_details } from "../../gen/ts/google/rpc/error_details_pb.ts";
import { AlertService } from "../../gen/ts/turnbox/v1/alert_service_pb.ts";
import { JournalService } from "../../gen/ts/turnbox/v1/journal_service_pb.ts";
import { NotificationService } from "../../gen/ts/turnbox/v1/notification_service_pb.ts";
import { RunService } from "../../gen/ts/turnbox/v1/run_service_pb.ts";
import { WatchService } from "../../gen/ts/turnbox/v1/watch_service_pb.ts";

/** Describes our services, the details of their errors, and the health service. */
export const reflection: ReflectionService = reflectionOf([
  ...[AlertService, JournalService, NotificationService, RunService, WatchService].map(({ file }) => file),
  file_google_rpc_error_details,
]);

function reflectionOf(roots: readonly DescFile[]): ReflectionService {
  const files = new Set(roots);
  for (const file of files) for (const dependency of file.dependencies) files.add(dependency);
  const protos = [...[...files].map(({ proto }) => proto), ...healthFiles()];
  const fileDescriptorProtos = protos.map((proto) => Buffer.from(toBinary(FileDescriptorProtoSchema, proto)));
  // It wants proto-loader's output, but reads only the encoded files from it.
  return new ReflectionService({ all: { fileDescriptorProtos } } as unknown as PackageDefinition);
}

/** proto-loader leaves "Entry" off the name of a map's entry type, and Go's protobuf then refuses the whole file. */
function healthFiles(): FileDescriptorProto[] {
  const encoded = healthService.Check?.requestType.fileDescriptorProtos ?? [];
  const files = encoded.map((bytes) => fromBinary(FileDescriptorProtoSchema, bytes));
  for (const { field: fields, nestedType } of files.flatMap((file) => file.messageType)) {
    for (const entry of nestedType.filter(({ name, options }) => options?.mapEntry && !name.endsWith("Entry"))) {
      for (const field of fields) if (field.typeName === entry.name) field.typeName += "Entry";
      entry.name += "Entry";
    }
  }
  return files;
}
