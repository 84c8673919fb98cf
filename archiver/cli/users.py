"""`archiver users`."""

import secrets
import sys
from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import print_json, print_table, say
from archiver.errors import UsageError
from archiver.model.dates import readable
from archiver.model.staff import Role
from archiver.storage.accounts import Account, Accounts, checked_name
from archiver.userfiles.lists import ListFile

users = typer.Typer()

AccountName = Annotated[str, typer.Argument(help="A word, or an e-mail address.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]
WithOpenId = Annotated[
    bool, typer.Option("--openid", help="No password: sign in through OpenID Connect.")
]
_MAX_INPUT_BYTES = 10_000


@users.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """Manage the staff accounts that sign in to the console.

    With no subcommand, list them. A change applies at once, to those who are signed in too.
    """
    if not context.invoked_subcommand:
        list_accounts(context, as_json)


@users.command("list")
def list_accounts(context: typer.Context, as_json: AsJson = False) -> None:
    """List the accounts."""
    accounts = Accounts(open_archive(context).storage).every()
    if as_json:
        for account in accounts:
            print_json(_public_fields(account))
    elif accounts:
        rows = [
            (a.name, a.role, "disabled" if a.disabled else a.sign_in, readable(a.created))
            for a in accounts
        ]
        print_table(("Name", "Role", "Sign-in", "Added"), rows)
    else:
        say("No accounts. To add one: archiver users add NAME --role admin")


@users.command()
def add(
    context: typer.Context,
    name: AccountName,
    role: Annotated[Role, typer.Option(case_sensitive=False, help="What the account may do.")],
    from_stdin: FromStdin = False,
    openid: WithOpenId = False,
    as_json: AsJson = False,
) -> None:
    """Add an account. It asks for a password; with no terminal, it makes one and prints it."""
    archive = open_archive(context)
    name = checked_name(name)
    password, is_generated = _new_password(from_stdin, openid)
    account = Accounts(archive.storage).add(name, role, password)
    say(f"Added {account.name} as {account.role}.")
    _print_result(account, password if is_generated else None, as_json)
    if openid and not archive.settings.console.openid_issuer:
        say("It can sign in once console.openid_issuer is set.")


@users.command("role")
def set_role(
    context: typer.Context,
    name: AccountName,
    role: Annotated[Role, typer.Argument(case_sensitive=False)],
) -> None:
    """Change an account's role."""
    account = Accounts(open_archive(context).storage).set_role(name, role)
    say(f"{account.name} now has the role {account.role}.")


@users.command("password")
def set_password(
    context: typer.Context,
    name: AccountName,
    from_stdin: FromStdin = False,
    openid: WithOpenId = False,
    as_json: AsJson = False,
) -> None:
    """Give an account a new password, or move it to OpenID Connect. Its sessions end."""
    accounts = Accounts(open_archive(context).storage)
    accounts.get(name)
    password, is_generated = _new_password(from_stdin, openid)
    account = accounts.set_password(name, password)
    how = "through OpenID Connect" if openid else "with the new password"
    say(f"{account.name} now signs in {how}. Its sessions have ended.")
    _print_result(account, password if is_generated else None, as_json)


@users.command()
def disable(context: typer.Context, name: AccountName) -> None:
    """End an account's sessions, and refuse its sign-ins. The name stays taken."""
    account = Accounts(open_archive(context).storage).set_disabled(name, True)
    say(f"{account.name} is disabled.")


@users.command()
def enable(context: typer.Context, name: AccountName) -> None:
    """Let a disabled account sign in again."""
    account = Accounts(open_archive(context).storage).set_disabled(name, False)
    say(f"{account.name} can sign in.")


def _new_password(from_stdin: bool, openid: bool) -> tuple[str | None, bool]:
    """The password, and whether it was generated."""
    if openid and from_stdin:
        raise UsageError("An account has a password or uses --openid, not both.")
    if openid:
        return None, False
    if from_stdin:
        text = ListFile("The password", sys.stdin.buffer.read(_MAX_INPUT_BYTES)).text
        if len(lines := text.strip("\r\n").splitlines()) != 1:
            raise UsageError("Standard input must hold the password alone, on one line.")
        return lines[0], False
    if sys.stdin and sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True), False
    return "-".join(secrets.token_hex(3) for _ in range(4)), True


def _print_result(account: Account, generated: str | None, as_json: bool) -> None:
    if as_json:
        print_json(_public_fields(account) | ({"password": generated} if generated else {}))
    elif generated:
        say("Its password, which is not shown again:")
        print(generated)


def _public_fields(account: Account) -> dict[str, object]:
    names = ("name", "role", "sign_in", "disabled", "created")
    return {name: getattr(account, name) for name in names}
