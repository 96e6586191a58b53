# Three nodes with TLS and access control. Untested: it has never been run. From this folder:
#   docker compose run --rm --build setup       # once
#   docker compose up -d
#   docker compose run --rm admin ring rebalance   # once `admin ring status` lists all three
#   docker compose run --rm admin token create --company acme --rights read,write
name: dendro

x-node: &node
  image: dendro
  restart: unless-stopped  # Also after a reboot. So once a node has left the ring, `docker compose stop` it.
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {nofile: 65536}

services:
  node1:
    <<: *node
    command: serve --credentials credentials --advertise node1
    volumes: ["node1:/var/lib/dendro"]
    ports: ["127.0.0.1:8098:8098"]
  node2:
    <<: *node
    command: serve --credentials credentials --advertise node2 --join node1:8098
    volumes: ["node2:/var/lib/dendro"]
    ports: ["127.0.0.1:8099:8098"]
  node3:
    <<: *node
    command: serve --credentials credentials --advertise node3 --join node1:8098
    volumes: ["node3:/var/lib/dendro"]
    ports: ["127.0.0.1:8100:8098"]

  # Apart from the nodes, so that one whose volume is lost cannot found a second cluster.
  setup:
    image: dendro
    build: {context: ../.., dockerfile: tools/packaging/Dockerfile}
    profiles: [tools]
    user: root
    entrypoint: [sh, -ec]
    command:
      - |
        dendro init --data /node1/data
        dendro credentials /keys node1 node2 node3
        for node in node1 node2 node3; do cp -rT /keys/$$node /$$node/credentials; done
        chown -R dendro: /keys /node1 /node2 /node3
    volumes: ["keys:/keys", "node1:/node1", "node2:/node2", "node3:/node3"]

  admin:
    image: dendro
    profiles: [tools]
    environment:
      DENDRO_URL: https://node1:8098,https://node2:8098,https://node3:8098
      DENDRO_CA_FILE: /keys/ca.pem
      DENDRO_TOKEN_FILE: /keys/secret
    volumes: ["keys:/keys:ro"]

volumes: {keys: {}, node1: {}, node2: {}, node3: {}}
