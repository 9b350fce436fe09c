ephemeral "fly_postgres_credentials" "admin" {
  cluster_id = "z23750v7myl096d1"
}

resource "fly_secrets" "migrations" {
  app               = "my-app"
  values_wo         = { DIRECT_DATABASE_URL = ephemeral.fly_postgres_credentials.admin.direct_url }
  values_wo_version = 1
}
