# All that the tests change in docker-compose.yml.
services:
  temporal:
    # The development server's SQLite file lies on the volume that would hold Temporal's data.
    volumes: ["postgres:/stand-in"]
  clickhouse:
    # Not every machine lets root raise the limit that far.
    ulimits: !reset {}
  executor:
    # The certificate of api.ts.
    volumes: ["./tls/api.pem:/etc/ssl/api.pem:ro"]
