# The 4.3BSD media are looked for beside the checkout unless VAX11_MEDIA names them.
VAX11_MEDIA ?= $(abspath $(wildcard ../shared/media))
export VAX11_MEDIA

HOSTS = $(foreach os,linux darwin windows freebsd,$(os)-amd64 $(os)-arm64)
VERSION = $(shell git describe --tags --always --dirty)

.PHONY: vax11 run test lint bench diagnostics soak dist clean

vax11:
	go build -o $@ ./cmd/vax11

run: vax11
	./vax11 boot $(ARGS)

# Go's cache of results cannot see that e2e depends on the program that it builds.
# Many of its tests only wait for a guest, so more run at once than there are cores.
test:
	go test -count=1 -parallel 6 -timeout 20m ./...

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

dist: $(addprefix dist-,$(HOSTS))

dist-%: NAME = vax11-$(VERSION)-$*
dist-%:
	rm -rf dist/$(NAME) && mkdir -p dist/$(NAME)
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags=-s -o dist/$(NAME)/ ./cmd/vax11
	cp -R $(wildcard README.md LICENSE docs) dist/$(NAME)/
	tar -C dist -czf dist/$(NAME).tar.gz $(NAME)
	rm -rf dist/$(NAME)

clean:
	rm -rf vax11 dist
