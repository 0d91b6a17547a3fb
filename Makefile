# The 4.3BSD media are looked for beside the checkout unless VAX11_MEDIA names them.
VAX11_MEDIA ?= $(abspath $(wildcard ../shared/media))
export VAX11_MEDIA

# With this, one compiled copy of each library serves the program, the tests, and the
# tests that install it from another folder.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

HOSTS = $(foreach os,linux darwin windows freebsd,$(os)-amd64 $(os)-arm64)
VERSION = $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST = dist
DIST_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags=-s

.PHONY: vax11 run test test-race test-arm64 lint bench diagnostics soak dist web test-web clean

vax11:
	go build -o $@ ./cmd/vax11

run: vax11
	./vax11 boot $(ARGS)

# Go's cache of results cannot see that e2e depends on the program that it builds.
# Many of its tests only wait for a guest, so more run at once than there are cores.
# It takes the longest, so it starts first.
test:
	go test -count=1 -parallel 8 -timeout 20m ./e2e ./...

# The race detector, which needs a C compiler, in the tests and in the program that they build.
# Only the packages that have goroutines are tested by themselves. A program that is killed
# cannot fail a test, so any report fails this instead.
RACES = $(abspath $(DIST))/races
RACE_TEST = GOFLAGS="$(GOFLAGS) -race" GORACE=log_path=$(RACES)/report go test -count=1 -parallel 4 -timeout 1h
test-race:
	rm -rf $(RACES) && mkdir -p $(RACES)
	$(RACE_TEST) ./internal/host/... ./internal/catalog ./guest/agent ./web/station; packages=$$?; \
	$(RACE_TEST) ./e2e -run '$(or $(RUN),RaceDetector|Demo|Version1|ThroughTheConsoleSocket|HangingUp|LeavingABusyDisk)'; e2e=$$?; \
	! cat $(RACES)/report.* 2>/dev/null && test $$packages$$e2e = 00

lint:
	@untidy=$$(gofmt -l .); test -z "$$untidy" || { echo "needs gofmt: $$untidy"; exit 1; }
	go vet ./...
	golangci-lint run ./...

bench: vax11
	go run ./bench -vax11 ./vax11 $(ARGS)

diagnostics:
	@test -n "$$VAX11_DIAGS" || { echo "set VAX11_DIAGS to the folder of DEC's diagnostics: see docs/processor.md"; exit 1; }
	go test -count=1 -timeout 1h -v -run Diagnostic ./e2e

soak:
	VAX11_SOAK=1 go test -count=1 -timeout 0 $(ARGS) ./...

# The tests for linux/arm64, under QEMU's user-mode emulator.
test-arm64:
	mkdir -p $(DIST)/arm64/bin
	GOOS=linux GOARCH=arm64 go build -o $(DIST)/arm64/bin/vax11 ./cmd/vax11
	printf '#!/bin/sh\nexec qemu-aarch64 "$${0%%/*}/bin/vax11" "$$@"\n' > $(DIST)/arm64/vax11
	chmod +x $(DIST)/arm64/vax11
	GOOS=linux GOARCH=arm64 VAX11_BINARY=$(abspath $(DIST)/arm64/vax11) \
		go test -exec qemu-aarch64 -count=1 -timeout 2h $(or $(ARGS),./...)

# The web page, which alone needs Node. Its tests also need Chromium.
web: web/node_modules
	cd web && npm run --silent build -- $(abspath $(DIST))/web

test-web: web vax11
	GOOS=js GOARCH=wasm go build ./machine/... ./guest/... ./console/... ./debug/... ./formats/...
	GOOS=js GOARCH=wasm go vet ./web/wasm
	cd web && npm run --silent check && SITE=$(abspath $(DIST))/web npm test --silent

web/node_modules: web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

dist: $(addprefix dist-,$(HOSTS))

dist-%: NAME = vax11-$(VERSION)-$*
dist-%:
	rm -rf $(DIST)/$(NAME) && mkdir -p $(DIST)/$(NAME)
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		$(DIST_BUILD) -o $(DIST)/$(NAME)/ ./cmd/vax11
	go run ./cmd/vax11 man > $(DIST)/$(NAME)/vax11.1
	cp -R $(wildcard README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs) $(DIST)/$(NAME)/
	tar -C $(DIST) -czf $(DIST)/$(NAME).tar.gz $(NAME)
	rm -rf $(DIST)/$(NAME)

clean:
	rm -rf vax11 $(DIST)
