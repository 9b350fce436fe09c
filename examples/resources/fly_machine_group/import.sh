# The ID is the app's name and the group's name.
terraform import fly_machine_group.web example-shop,web
