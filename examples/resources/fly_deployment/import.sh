# The ID is the app's name.
terraform import fly_deployment.shop example-shop
