FROM ruby:3.4-slim
WORKDIR /app
COPY . .
