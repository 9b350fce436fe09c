data "fly_postgres_cluster" "main" {
  name = "shop"
}

output "pooler_host" {
  value = data.fly_postgres_cluster.main.pooler_host
}
