# One module for staging and production. Give each a workspace, and production its variables:
#
#   terraform workspace select -or-create production
#   terraform apply -var-file=production.tfvars

terraform {
  required_providers {
    fly = { source = "terraformproviderfly/fly" }
  }
}

locals {
  name   = "example-shop-${var.environment}"
  region = "iad"
}

resource "fly_app" "shop" {
  name                     = local.name
  assign_shared_ip_address = true
}

resource "fly_registry_image" "shop" {
  app     = fly_app.shop.name
  archive = var.archive
}

resource "fly_secrets" "shop" {
  app    = fly_app.shop.name
  values = merge(fly_tigris_bucket.uploads.environment, { REDIS_URL = fly_redis.jobs.url })
}

resource "fly_deployment" "shop" {
  app            = fly_app.shop.name
  config         = file("${path.module}/fly.toml")
  image          = fly_registry_image.shop.ref
  primary_region = local.region
  scale          = { web = var.web_machines, worker = { (local.region) = 1 } }

  # A new password or key restarts the machines, by the strategy in fly.toml.
  min_secrets_version = max(fly_secrets.shop.version, fly_postgres_attachment.shop.secrets_version)

  # The release command migrates the database, and the worker calls out from the egress address.
  depends_on = [fly_postgres_extension.citext, fly_egress_ip.shop]
}

resource "fly_ip" "v6" {
  app  = fly_app.shop.name
  type = "v6"
}

resource "fly_cert" "shop" {
  app        = fly_app.shop.name
  hostname   = var.domain
  depends_on = [fly_ip.v6]
}

resource "fly_egress_ip" "shop" {
  app    = fly_app.shop.name
  region = local.region
}

output "dns_records" {
  description = "Publish these with your DNS provider. Fly then issues the certificate."
  value = {
    (var.domain)                            = "CNAME ${fly_app.shop.hostname}"
    (fly_cert.shop.dns_validation_hostname) = "CNAME ${fly_cert.shop.dns_validation_target}"
  }
}

output "egress_addresses" {
  description = "The addresses from which the machines in the primary region connect, for allow-lists."
  value       = [fly_egress_ip.shop.v4, fly_egress_ip.shop.v6]
}
