# The command knows its own options. Its status is 1 where the word is the name of a file.
function __perflens_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    $program --complete $words[2..] "$word" 2>/dev/null
    if test $status -eq 1
        set -l option (string match -r -- '^--[^=]*=' "$word")
        printf "$option%s\n" (__fish_complete_path (string replace -- "$option" '' "$word"))
    end
end
complete -c perflens -f -a '(__perflens_complete)'
