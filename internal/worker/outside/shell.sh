#!{{bash}}
# An outside agent finds this in place of bash. It hands each command to dsr, which
# runs it in the commands' sandbox. Any other use, such as a script that starts the
# agent, goes to the real bash.
arguments=("$@")
while [[ $1 == -* && ! $1 =~ ^-[a-z]*c[a-z]*$ ]]; do shift; done
[[ $1 == -* ]] || exec '{{bash}}' "${arguments[@]}"
shift
[[ $1 == -- ]] && shift

LC_ALL=C # so that a length is in bytes
body=$PWD$'\n'$TMPDIR$'\n'$1
exec 3<>/dev/tcp/127.0.0.1/{{port}} || exit 126
printf 'POST /shell HTTP/1.0\r\nAuthorization: Bearer {{token}}\r\nContent-Length: %d\r\n\r\n%s' "${#body}" "$body" >&3
read -r _ status _ <&3
while read -r header <&3 && [[ $header != $'\r' ]]; do :; done
cat <&3
[[ $status == 200 ]]
