"""A buf plugin around grpcio-tools, whose generators are built into its own protoc where buf cannot call them."""

import sys
import tempfile
from pathlib import Path

from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc  # type: ignore[import-not-found]


def compile_files(request: CodeGeneratorRequest) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        descriptors = Path(folder, "descriptors")
        descriptors.write_bytes(FileDescriptorSet(file=request.proto_file).SerializeToString())
        flags = [f"--descriptor_set_in={descriptors}", f"--python_out={folder}", f"--grpc_python_out={folder}"]
        if protoc.main(["protoc", *flags, *request.file_to_generate]) != 0:
            sys.exit("protoc failed")
        return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in Path(folder).rglob("*.py")}


def index_of(files: list[FileDescriptorProto]) -> str:
    """An __init__.py that puts a package's messages, enums and stubs in one namespace, as Go has them."""
    lines = ["# Generated from the .proto files. DO NOT EDIT."]
    for file in files:
        module = Path(file.name).stem
        names = [message.name for message in file.message_type]
        for enum in file.enum_type:
            names += [enum.name, *(value.name for value in enum.value)]
        lines += [f"from .{module}_pb2 import {name} as {name}" for name in names]
        lines += [f"from .{module}_pb2_grpc import {each.name}Stub as {each.name}Stub" for each in file.service]
    return "\n".join(lines) + "\n"


def main() -> None:
    # buf calls a plugin once for each directory.
    request = CodeGeneratorRequest.FromString(sys.stdin.buffer.read())
    files = [file for file in request.proto_file if file.name in request.file_to_generate]
    index = Path(files[0].name).with_name("__init__.py").as_posix()
    response = CodeGeneratorResponse(supported_features=CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL)
    for name, content in {**compile_files(request), index: index_of(files)}.items():
        response.file.add(name=name, content=content)
    sys.stdout.buffer.write(response.SerializeToString())


if __name__ == "__main__":
    main()
