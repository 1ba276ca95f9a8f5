version: v2
managed:
  enabled: true
  override:
    # .invalid is reserved, so the module's path can never be someone else's.
    - file_option: go_package_prefix
      value: turnbox.invalid/go
inputs:
  - directory: proto
    # Only the server validates. Without these options a client needs no copy of buf/validate.
    exclude_types: [buf.validate.field, buf.validate.oneof, buf.validate.message]
plugins:
  - local: protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
