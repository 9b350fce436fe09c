terraform import fly_cert.wildcard 'my-app,*.example.com'
