FROM node:24-bookworm AS build
WORKDIR /source
COPY . .
RUN npm run binary
# The links are the commands that upstream's OpenStack, CloudStack and Azure manifests run.
RUN install -D build/fairlead /image/usr/local/bin/fairlead \
  && install -D -m 644 -t /image/usr/share/doc/fairlead LICENSE build/THIRD-PARTY-LICENSES.txt \
  && mkdir /image/bin /image/app \
  && ln -s ../usr/local/bin/fairlead /image/bin/openstack-cloud-controller-manager \
  && ln -s ../usr/local/bin/fairlead /image/app/cloudstack-ccm \
  && ln -s fairlead /image/usr/local/bin/cloud-controller-manager

# The executable needs glibc and libstdc++.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /image/ /
# Upstream's manifests mount the node's certificate authorities at /etc/ssl/certs.
ENV NODE_USE_SYSTEM_CA=1
USER 65532:65532
EXPOSE 10258
ENTRYPOINT ["/usr/local/bin/fairlead"]
