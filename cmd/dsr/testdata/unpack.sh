# Unpacks the archive $FIXTURES/NAME.tar.gz into $WORK/NAME: sh unpack.sh NAME
set -e
mkdir "$WORK/$1"
cd "$WORK/$1"
tar -xzf "$FIXTURES/$1.tar.gz" --no-same-owner
for file in $(grep -rlI PLACE .); do
	sed "s|PLACE|$(pwd -P)|g" "$file" >"$WORK/draft"
	cat "$WORK/draft" >"$file"
done
