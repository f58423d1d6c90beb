#!/bin/sh
# Make sure that the file $1 holds a token with which Prometheus may read the API's metrics.
# It is also the token without which the API refuses to listen beyond loopback.
set -eu

file=$1
# Status 2 is a new data folder, which has no list yet. After any other failure the old token may still be good.
known=$(crowdtally token list) || [ $? -eq 2 ]
if [ -s "$file" ]; then
    # A token's id is the start of its hash.
    id=$(tr -d '\n' <"$file" | sha256sum | cut -c 1-12)
    case $known in *"$id,"*) exit 0 ;; esac
fi
crowdtally token create --role read --project '*' --name prometheus >"$file.new"
# Prometheus runs as another user. Only it and this container mount the volume.
chmod 644 "$file.new"
mv "$file.new" "$file"
