# The next apply writes the secret, and so restarts the machines that follow secrets_version.
terraform import fly_postgres_attachment.shop z23750v7myl096d1,my-app,DATABASE_URL
