import {
  to = fly_postgres_database.orders
  identity = {
    cluster_id = "z23750v7myl096d1"
    name       = "orders"
  }
}
