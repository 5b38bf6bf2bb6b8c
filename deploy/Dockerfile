# From the repository's top: docker build -f deploy/Dockerfile -t symbolserver .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/symbolserver ./cmd/symbolserver \
    && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/symbolserver /usr/bin/symbolserver
# The only two places that it writes. A new volume takes its owner from them.
COPY --from=build --chown=65532:65532 /out/empty /var/cache/symbolserver
COPY --from=build --chown=65532:65532 /out/empty /var/lib/symbolserver
VOLUME ["/var/cache/symbolserver", "/var/lib/symbolserver"]
ENV SYMBOLSERVER_LISTEN=:8080 \
    SYMBOLSERVER_CACHE_DIR=/var/cache/symbolserver \
    SYMBOLSERVER_STORE=/var/lib/symbolserver
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/bin/symbolserver"]
CMD ["serve"]
