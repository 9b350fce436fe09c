terraform import fly_app.example my-app
