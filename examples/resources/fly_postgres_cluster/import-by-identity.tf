import {
  to = fly_postgres_cluster.main
  identity = {
    id = "z23750v7myl096d1"
  }
}
