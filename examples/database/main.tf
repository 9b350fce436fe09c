# PostgreSQL on a protected volume, reached only from the private network.

terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

provider "fly" {}

variable "password" {
  type      = string
  sensitive = true
}

resource "fly_app" "db" {
  name = "example-db"
}

resource "fly_ip" "flycast" {
  app  = fly_app.db.name
  type = "private_v6"
}

resource "fly_volume" "data" {
  app                 = fly_app.db.name
  name                = "pg_data"
  region              = "ams"
  size                = 10
  snapshot_retention  = 14
  deletion_protection = true
}

resource "fly_secrets" "db" {
  app    = fly_app.db.name
  values = { POSTGRES_PASSWORD = var.password }
}

resource "fly_machine" "db" {
  app    = fly_app.db.name
  name   = "postgres"
  region = fly_volume.data.region
  image  = "postgres:17"
  memory = 1024
  env    = { PGDATA = "/data/postgres" }
  mounts = [{ volume = fly_volume.data.id, path = "/data" }]

  min_secrets_version = fly_secrets.db.version
  restart             = { policy = "always" }
  stop_config         = { signal = "SIGINT", timeout = "60s" }

  services = [{
    internal_port = 5432
    ports         = [{ port = 5432 }]
    checks        = [{ type = "tcp", interval = "10s", timeout = "2s" }]
  }]
}

output "host" {
  value = "${fly_app.db.name}.flycast"
}
