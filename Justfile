export GOTOOLCHAIN := "auto"

# List the recipes.
default:
    @{{ just_executable() }} --list

# Build ./dcid.
build:
    go build -o dcid ./cmd/dcid

# Run the quickstart study.
quickstart:
    go run ./cmd/dcid run quickstart

# Run the tests. Those that need Python or ../shared are skipped without them.
test:
    go test ./...

# Run the linters.
lint:
    golangci-lint run ./...
    go vet ./...

# Write the generated code and pages again.
generate:
    go generate ./...

# Time dcid beside its peers: all areas, or those named.
bench *areas:
    DCID_PYTHON="${DCID_PYTHON:-$(../shared/peers/setup.sh)}" go run ./bench {{ areas }}

# Check results on a GPU against the CPU, and time both beside PyTorch. Needs ./dcid, and a Python with PyTorch.
gpu-check python="python3":
    {{ python }} bench/gpu_check.py ./dcid

# Build release archives and Python wheels into dist/: for all targets, or those named, such as linux/amd64.
release *targets:
    @scripts/release {{ targets }}

# Do all that CI does.
ci:
    .ci/run
