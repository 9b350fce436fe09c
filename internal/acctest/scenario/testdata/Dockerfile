FROM scratch
ARG V
LABEL version=$V
