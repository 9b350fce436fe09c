import {
  to = fly_postgres_attachment.shop
  identity = {
    cluster_id  = "z23750v7myl096d1"
    app         = "my-app"
    secret_name = "DATABASE_URL"
  }
}
