"""Making every program of a PowerShell line count, in 5.1 and in Constrained Language Mode too.

PowerShell sets `$LASTEXITCODE` after each program, so a validator on that variable sees them all.
"""

_SETUP = r"""
$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue';
$heartbeats = @{ script = $MyInvocation.MyCommand.Definition };
$heartbeats.free = $ExecutionContext.SessionState.LanguageMode -eq 'FullLanguage';
if ($heartbeats.free) {
    $OutputEncoding = [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
};
[ValidateScript({
    $heartbeats.passed = $false;
    if (-not $_) { return $true };
    $code = $_; $frame = (Get-PSCallStack)[1]; $at = $frame.Position; $text = $at.Text;
    if ($frame.ScriptName -and $text -notmatch '^exit\b') { return $true };
    $before = $after = '';
    if (-not $frame.ScriptName -and $at.EndOffset -le $heartbeats.script.Length) {
        $before = $heartbeats.script.Substring(0, $at.StartOffset);
        $after = $heartbeats.script.Substring($at.EndOffset) -replace '\nexit .*$'
    };
    if ($text -match '^\$(global:)?LASTEXITCODE' -or
        $after -match '^[\s;)}]*((if|switch)\s*\([^{]*|\$\w+\s*=\s*|exit\s+)\$(LASTEXITCODE|\?)' -or
        ($code -lt 8 -and $text -match '\brobocopy\b')) { return $true };
    $search = '(findstr|find|grep|rg|fc)(\.exe)?\s';
    $heartbeats.passed = $before -match '\b(if|elseif|while|until)\s*\((\s|\(|!|-not)*$' -or
        $after -match '^[^;\n]*\|\|' -or
        ($code -eq -1 -and $text -match '\|\s*select\S*\s[^|]*-f') -or
        ($code -eq 1 -and $text -match ('^(\$\w+\s*=[^|]*\b' + $search + '|' + $search + '.*\|)'));
    if (-not $heartbeats.passed -and $code -eq 1 -and $text -match ('\|\s*' + $search + '.*\|')) {
        $heartbeats.passed = $heartbeats.excused -ne $at.StartOffset;
        $heartbeats.excused = $at.StartOffset
    };
    if ($heartbeats.passed) { return $true };
    $heartbeats.code = $code;
    throw 'heartbeats-stop'
})]$LASTEXITCODE = 0;
trap {
    $said = $_.Exception.Message; $code = 1;
    if ($said -match 'heartbeats-stop') {
        $code = $heartbeats.code; $call = $_.InvocationInfo;
        $rest = $call.Line.Substring($call.OffsetInLine - 1) -replace '\x27[^\x27]*\x27', 'x';
        $kind = if ($rest -match '^[^;]*\|') { 'pipe' } else { 'list' };
        $name = if ($rest -match '^([\w.:-]*[\\/])*([\w.-]+)(\s|;|$)') { $Matches[2] } else { '-' };
        $said = [string][char]30 + 'heartbeats 0 ' + $kind + ' ' + $code + ' ' + $name
    };
    if ($heartbeats.free) { [Console]::Error.WriteLine($said) } else { Write-Host $said };
    exit $code
}
"""
"""A failure passes in a condition, before `||`, as a search's "no match", and where the next
statement looks at the code. A script that the line calls answers for its own programs. The trap
speaks because PowerShell's own report of an error ends in a line that says nothing."""


def checked(line: str) -> str:
    setup = " ".join(part.strip() for part in _SETUP.strip().split("\n"))
    # PowerShell would otherwise report the last program's failure as 1, or not at all.
    return f"{setup}\n{line}\nexit $(if ($heartbeats.passed) {{ 0 }} else {{ $LASTEXITCODE }})"
