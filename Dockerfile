FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=1 go build -trimpath -ldflags='-s -w' -o /satay ./cmd/satay

FROM debian:bookworm-slim
# The certificates are for handlers on HTTPS, and curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 satay \
    && install --directory --owner satay --mode 0700 /data
COPY --from=build /satay /usr/local/bin/satay
USER 10001
ENV SATAY_ADDR=0.0.0.0:8787 SATAY_DATA_DIR=/data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8787/healthz"]
ENTRYPOINT ["satay"]
CMD ["serve"]
