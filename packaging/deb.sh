#!/usr/bin/env bash
# Makes a Debian package of a finished build, and prints its path. Needs no root.
# Usage: deb.sh BUILD_FOLDER OUTPUT_FOLDER
set -euo pipefail
umask 022
here=$(realpath "$(dirname "$0")") build=$(realpath "$1") output=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/marchland # where dpkg-shlibdeps expects a package
docs=$root/usr/share/doc/marchland
libdir=usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)
architecture=$(dpkg --print-architecture)
version=$("$build/marchland" --version | cut -d' ' -f2)
maintainer="${DEBFULLNAME:-Marchland} <${DEBEMAIL:-marchland@example.org}>"

# An installed tree can be moved, so a build for any prefix and libdir will do.
DESTDIR=$work/staged meson install -C "$build" --no-rebuild --strip --quiet >&2
program=$(find "$work/staged" -path '*/bin/marchland')
mkdir -p "$root/DEBIAN"
mv "${program%/bin/marchland}" "$root/usr"
cd "$root"
mkdir -p "$libdir"
find usr/lib* -path "$libdir" -prune -o \( -name 'libmarchland.so*' -o -name pkgconfig -o -name lua \) \
  -prune -exec mv -t "$libdir" {} +
find usr/lib* -type d -empty -delete
mv usr/share/zsh/{site-functions,vendor-completions}
sed -i -e 's|^prefix=.*|prefix=/usr|' -e "s|^libdir=.*|libdir=/$libdir|" \
  "$libdir/pkgconfig/marchland.pc"
sed -i -E 's|^(Exec\w+=).*/bin/marchland |\1/usr/bin/marchland |' usr/lib/systemd/system/*.service
libraries=("$libdir"/libmarchland.so.*.* "$libdir/lua/5.1/marchland.so")
strip --remove-section=.comment usr/bin/marchland "${libraries[@]}"
chmod 644 "${libraries[@]}"

gzip -9n usr/share/man/man1/marchland.1
cp "$docs/LICENSE" "$docs/copyright"
printf 'marchland (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' \
  "$version" "$version" "$maintainer" \
  "$(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})" | gzip -9n >"$docs/changelog.gz"
install -Dm644 "$here/debian/lintian-overrides" usr/share/lintian/overrides/marchland

install -m755 "$here"/debian/{postinst,prerm} DEBIAN
install -m644 "$here/debian/triggers" DEBIAN
echo "libmarchland 0 marchland (>= $version)" >DEBIAN/shlibs
find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
touch ../control
needed=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "$root/usr/bin/marchland" \
  "${libraries[@]/#/$root/}")
sed -e "s/@version@/$version/; s/@architecture@/$architecture/; s|@maintainer@|$maintainer|" \
  -e "s/@kilobytes@/$(du -sk usr | cut -f1)/; s/@libraries@/${needed#shlibs:Depends=}/" \
  "$here/debian/control" >DEBIAN/control

package=$output/marchland_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
