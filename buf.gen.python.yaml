version: v2
inputs:
  - directory: proto
    # Only the server validates. Without these options a client needs no copy of buf/validate.
    exclude_types: [buf.validate.field, buf.validate.oneof, buf.validate.message]
plugins:
  - local: [python, scripts/tools/protoc_gen_python.py]
    out: gen/python
  - local: protoc-gen-mypy
    out: gen/python
    opt: quiet
  - local: protoc-gen-mypy_grpc
    out: gen/python
    opt: quiet
