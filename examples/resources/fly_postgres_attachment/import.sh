# The secret is left alone until the resource has both user and database. The next apply then writes it.
terraform import fly_postgres_attachment.shop z23750v7myl096d1,my-app,DATABASE_URL
