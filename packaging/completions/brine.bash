# Completion for Brine's commands. Source it from bash, or put it in /etc/bash_completion.d.
# Everything offered comes from the commands themselves, so it never goes out of date.

_brine_flags() {
  "$1" --help 2>/dev/null | grep -oE -- '^ +(-[A-Za-z], )?--[a-z-]+' | grep -oE -- '--[a-z-]+'
}

# The flags that take a value, long and short, between spaces.
_brine_valued_flags() {
  echo " $("$1" --help 2>/dev/null | grep -oE -- '^ +(-[A-Za-z], )?--[a-z-]+ <' | tr -d ',<' | xargs) "
}

_brine_names() {
  local kind=$1 folder=$2
  shift 2
  case $kind in
    accepted | pending | all) "${folder}brine-key" "$@" --list "$kind" --no-color | grep -v ' Keys:$' ;;
    functions) "${folder}brine-call" "$@" --local --id completion sys.list_functions --out=newline_values_only ;;
    runners) "${folder}brine-run" --doc | grep -E '^[a-z_]+(\.[a-z_]+)?$' ;;
  esac 2>/dev/null
}

_brine() {
  local command=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local name=${command##*/} valued position=0 index word kind=
  local -a config=()
  valued=$(_brine_valued_flags "$command")

  for ((index = 1; index < COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    if [[ $word == = ]]; then
      ((index++))
    elif [[ $valued == *" $word "* ]]; then
      [[ ${COMP_WORDS[index + 1]} == = ]] && ((index++))
      ((index++))
      [[ $word == -c || $word == --config-dir ]] && config=(-c "${COMP_WORDS[index]}")
    elif [[ $word != -* ]]; then
      ((position++))
    fi
  done

  case $name:$previous:$position in
    brine-key:-[ar]:* | brine-key:--accept:* | brine-key:--reject:*) kind=pending ;;
    brine-key:-[dfp]:* | brine-key:--delete:* | brine-key:--finger:* | brine-key:--print:*) kind=all ;;
    brine:*:0 | brine-cp:*:0) [[ $valued == *" $previous "* ]] || kind=accepted ;;
    brine:*:1 | brine-call:*:0) [[ $valued == *" $previous "* ]] || kind=functions ;;
    brine-run:*:0) [[ $valued == *" $previous "* ]] || kind=runners ;;
  esac

  COMPREPLY=()
  # A minion chooses its own id, so only plain ones are put on a command line, and none is ever expanded.
  while IFS= read -r word; do
    [[ $word == "$current"* ]] && COMPREPLY+=("$word")
  done < <(
    if [[ $current == -* ]]; then
      _brine_flags "$command"
    else
      _brine_names "$kind" "${command%"$name"}" "${config[@]}" | grep -E '^[A-Za-z0-9_][A-Za-z0-9_.@-]*$'
    fi
  )
  return 0
}

complete -o default -F _brine brine brine-call brine-cp brine-key brine-run brine-master brine-minion brine-worker
