# Two nodes on one PostgreSQL database. It needs SATAY_TOKEN and POSTGRES_PASSWORD, in .env beside it.
name: satay

x-node: &node
  build: ..
  restart: unless-stopped
  # Keep this above --shutdown-grace, or attempts in flight are cut off and sent again.
  stop_grace_period: 45s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    SATAY_DATABASE_URL: postgres://satay@postgres/satay?sslmode=disable
    # Apart from the URL, the password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    SATAY_TOKEN: ${SATAY_TOKEN:?set it to the admin token}
    SATAY_PUBLIC_URL: ${SATAY_PUBLIC_URL:-http://satay:8787}
  networks:
    default:
      # Other containers reach either node by this name.
      aliases: [satay]

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8787:8787"]

  node2:
    <<: *node
    ports: ["127.0.0.1:8788:8787"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: satay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, satay]
      interval: 2s
      retries: 30

volumes:
  postgres:
